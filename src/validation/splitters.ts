// The public splitting functions, and the options that they share with cross-validation.

import { ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset, checkOptions, deferredRule, type OptionRules, withForeignNames } from "../core/options.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { createCommonRules } from "../model/common-options.ts";
import { readTimeOrder } from "../model/training-data.ts";
import type { Label, PerRow } from "../model/types.ts";
import { takeColumnRows, type Value } from "../table/column.ts";
import { createColumnSource, type Input } from "../table/input.ts";
import { type ArgumentColumn, factorizeArgument, readPerRowArgument } from "../table/per-row.ts";
import { createFoldsRule, getFoldCount } from "./folds.ts";
import { inferClassCodes } from "./meta-estimator.ts";
import { type PolicyOptions, type RowStructure, ValidationPolicy } from "./policy.ts";
import { listSplits, type Split, toRowIndices } from "./splits.ts";

/** How rows are split. `time` excludes `stratify` and `groups`. */
export interface SplitOptions {
  /** Values to stratify by; `true` for y. Default: y, if it is given and appears categorical. */
  readonly stratify?: boolean | PerRow<Label>;
  /** Rows of one group stay together. */
  readonly groups?: PerRow<Label>;
  /** Test rows come after their training rows: by these numbers, dates or ISO texts, or by row order for `true`. */
  readonly time?: true | PerRow<Value>;
  /** Default 0. */
  readonly seed?: number;
}

/** Options of {@link kFold}. */
export interface KFoldOptions extends SplitOptions {
  /** A count, or each row's fold id. Default 10, and 5 by time. */
  readonly folds?: number | PerRow<Label>;
}

/** The rules of {@link SplitOptions}. */
export function createSplitRules(): OptionRules<SplitOptions> {
  const { groups, seed } = createCommonRules();
  return { stratify: withForeignNames(deferredRule, "strata", "stratified"), groups, time: deferredRule, seed };
}

/** The rows to split: `rows` if they have been read from `x`, and otherwise all rows of `x`. */
interface SplitSource {
  readonly x: Input;
  readonly rowCount: number;
  readonly rows?: RowStructure;
}

/** Reads the options that constrain each row's assignment, and throws on conflicting ones. */
function readSplitConstraints(
  functionName: string,
  { x, rowCount, rows = { rowCount } }: SplitSource,
  options: KFoldOptions,
): Partial<RowStructure> & Pick<PolicyOptions, "strata"> {
  const { folds, time, groups, stratify } = options;
  const { sourceRowIndices, target } = rows;
  function readArgument(parameterName: string, argumentValue: PerRow<unknown>): ArgumentColumn {
    const { column, argumentName } = readPerRowArgument(parameterName, argumentValue, x, rowCount);
    return {
      column: sourceRowIndices ? takeColumnRows(column, sourceRowIndices) : column,
      argumentName,
      sourceRowIndices,
    };
  }
  function readStrata(): Int32Array | undefined {
    if (stratify === false) return undefined;
    if (stratify === undefined) return target && inferClassCodes(target);
    const strata = stratify === true ? target : readArgument("stratify", stratify);
    if (strata) return factorizeArgument(strata).codes;
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${functionName}: stratify: true requires y. Pass stratify as an array or a column name.`,
    );
  }

  const effectiveOptions = { ...options, stratify: stratify === false ? undefined : stratify };
  if (folds !== undefined && typeof folds !== "number") {
    assertOptionsUnset(functionName, effectiveOptions, ["stratify", "time", "seed"], "when the folds are given");
    return { foldIds: factorizeArgument(readArgument("folds", folds)).codes };
  }
  if (time !== undefined) {
    assertOptionsUnset(functionName, effectiveOptions, ["stratify", "groups", "seed"], "on a split by time");
    return { times: rows.times ?? readTimeOrder(time, rows.rowCount, readArgument), features: undefined };
  }
  if (groups === undefined) return { strata: readStrata() };
  return { strata: readStrata(), groups: rows.groups ?? factorizeArgument(readArgument("groups", groups)).codes };
}

/** The policy that `options` describe for the rows of `source`. */
export function readValidationPolicy(
  functionName: string,
  source: SplitSource,
  options: KFoldOptions,
): ValidationPolicy {
  const { strata, ...constraints } = readSplitConstraints(functionName, source, options);
  const rows = { rowCount: source.rowCount, ...source.rows, ...constraints };
  return new ValidationPolicy(rows, { strata, seed: options.seed });
}

/** The row count of any form of `x`. */
export function countRows(x: Input): number {
  return x instanceof SparseMatrix ? x.rows : createColumnSource(x).rowCount;
}

/** The training and test rows of each fold, for `x` or for a number of rows. Pass them as `folds` to `crossValidate`. */
export function kFold(x: Input | number, options?: KFoldOptions): Split[] {
  const checkedOptions = checkOptions("kFold", options, { ...createSplitRules(), folds: createFoldsRule() });
  if (typeof checkedOptions.folds !== "number" && checkedOptions.folds !== undefined) {
    assertOptionsUnset("kFold", checkedOptions, ["groups"], "when the folds are given");
  }
  if (typeof x === "number" && !(Number.isInteger(x) && x >= 0 && x < 2 ** 31)) {
    throw new ShrinkfitError("INVALID_INPUT", `kFold: x must be an input or a row count from 0 to 2^31 - 1; got ${x}.`);
  }
  const source = typeof x === "number" ? { x: [], rowCount: x } : { x, rowCount: countRows(x) };
  const splits = readValidationPolicy("kFold", source, checkedOptions).createSplits(getFoldCount(checkedOptions.folds));
  return listSplits(splits, source.rowCount).map(toRowIndices);
}
