import { assertOptionsUnset, checkOptions, createEnumRule } from "../../core/options.ts";
import { createIndexRange } from "../../core/random.ts";
import { computeDesignCrossProducts } from "../../design/cross-products.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { assertNoFormula } from "../../model/formula-input.ts";
import { dropColumns, readTrainingData, type TrainingData } from "../../model/training-data.ts";
import type { Label, PerRow, Target } from "../../model/types.ts";
import type { Moments } from "../../stats/moments.ts";
import { factorizeColumn, isMissing, takeColumnRows } from "../../table/column.ts";
import { type Features, getColumnNames, type Input, readFeatures } from "../../table/input.ts";
import { assertNoMissingValues, markMissingRows } from "../../table/missing-values.ts";
import { readFiniteNumbers, readPerRowArgument } from "../../table/per-row.ts";
import { countCodes, createFoldsRule, type Folds } from "../../validation/folds.ts";
import { ValidationPolicy } from "../../validation/policy.ts";
import { assertMomentsSize, packFold } from "./merge.ts";

/** Options of {@link accumulateMoments}. */
export interface MomentsOptions {
  /** Finite and at least 0. A row of weight 0 counts as deleted. */
  readonly weights?: PerRow<number>;
  /** Accumulates per-fold moments, which cross-validation requires: a count of random folds, or each row's fold id. */
  readonly folds?: number | PerRow<Label>;
  /** What to do with a row that has a missing value. Default "error". */
  readonly missing?: "error" | "drop";
  /** Seed of the random fold assignment. Default 0. */
  readonly seed?: number;
  /** Default: all cores, if the workload is large enough. The result is bit-identical for any value. */
  readonly threads?: number;
}

/** Flags the rows with a missing value in `features` or in any of `rowArguments`. */
function computeMissingMask(
  features: Features,
  rowArguments: Readonly<Record<string, PerRow<unknown> | undefined>>,
): Uint8Array {
  const missingMask = new Uint8Array(features.rows);
  markMissingRows(features, missingMask);
  for (const [argumentName, argumentValue] of Object.entries(rowArguments)) {
    if (argumentValue === undefined) continue;
    const { column } = readPerRowArgument(argumentName, argumentValue, features, features.rows);
    for (let row = 0; row < missingMask.length; row++) if (isMissing(column, row)) missingMask[row] = 1;
  }
  return missingMask;
}

/** The weights, with 0 for rows in `missingMask`. That excludes them and preserves row indices for error messages. */
function readWeights(
  features: Features,
  weightsArgument?: PerRow<number>,
  missingMask?: Uint8Array,
): Float64Array | undefined {
  if (weightsArgument === undefined)
    return missingMask && Float64Array.from(missingMask, (missingFlag) => 1 - missingFlag);
  const { column, argumentName } = readPerRowArgument("weights", weightsArgument, features, features.rows);
  if (!missingMask || column.type === "text") return readFiniteNumbers({ column, argumentName }, 0);
  const values = column.values.map((weight, row) => (missingMask[row] ? 0 : weight));
  return readFiniteNumbers({ column: { type: "number", values }, argumentName }, 0);
}

/** Assigns folds. The last chunk of a stream may have fewer rows than folds. */
function chooseFolds(trainingData: TrainingData, { folds, seed }: MomentsOptions): Folds | undefined {
  const { rowCount, foldIds } = trainingData;
  if (foldIds) return { count: countCodes(foldIds), ids: foldIds };
  if (typeof folds !== "number") return undefined;
  return rowCount < folds
    ? { count: rowCount, ids: createIndexRange(rowCount) }
    : new ValidationPolicy(trainingData, { seed }).createCrossFittingFolds(folds);
}

/**
 * The means and centered cross-products of the rows. `mergeMoments` combines the moments of separate partitions, and
 * Gaussian linear fits take them in place of `x` and `y`.
 */
export function accumulateMoments(x: Input, y: Target<number | boolean>, options?: MomentsOptions): Moments {
  const { weights: weightsRule, seed, threads } = createCommonRules();
  const rules = {
    weights: weightsRule,
    seed,
    threads,
    folds: createFoldsRule(),
    missing: createEnumRule("error", "drop"),
  };
  const checkedOptions = checkOptions("accumulateMoments", options, rules);
  if (typeof checkedOptions.folds !== "number")
    assertOptionsUnset("accumulateMoments", checkedOptions, ["seed"], "unless folds is a count");
  const features = readFeatures(x);
  const foldLabels = typeof checkedOptions.folds === "number" ? undefined : checkedOptions.folds;
  const missingMask =
    checkedOptions.missing === "drop"
      ? computeMissingMask(features, { y, weights: checkedOptions.weights, folds: foldLabels })
      : undefined;
  const header = { kind: "moments", version: 1, target: typeof y === "string" ? y : null } as const;
  const droppedRowCount = missingMask?.reduce((sum, missingFlag) => sum + missingFlag, 0) ?? 0;

  const weights = readWeights(features, checkedOptions.weights, droppedRowCount > 0 ? missingMask : undefined);
  const nonFeatureNames = [y, checkedOptions.weights, foldLabels];
  const names = getColumnNames(features).filter((name) => !nonFeatureNames.includes(name));
  if (features.rows === 0 || weights?.every((weight) => weight === 0))
    return { ...header, names, levels: names.map(() => null), droppedRows: droppedRowCount, folds: [] };

  assertNoFormula(features, y);
  const trainingData = readTrainingData(dropColumns(features, [checkedOptions.weights]), y, {
    weights,
    folds: foldLabels,
  });
  const { schema, sourceRowIndices } = trainingData;
  assertNoMissingValues(trainingData.features, sourceRowIndices);
  const folds = chooseFolds(trainingData, checkedOptions);
  assertMomentsSize(schema, folds?.count ?? 1);
  const design = createDesignMatrix(trainingData.features, "all levels").appendColumn(
    readFiniteNumbers(trainingData.target),
  );
  const foldCrossProducts = computeDesignCrossProducts(design, {
    weights: trainingData.weights,
    folds,
    threads: checkedOptions.threads,
  });
  const logWeights = new Float64Array(foldCrossProducts.length);
  trainingData.weights?.forEach((weight, row) => {
    logWeights[folds?.ids[row] ?? 0] += Math.log(weight);
  });
  const labels =
    foldLabels === undefined ? undefined : readPerRowArgument("folds", foldLabels, features, features.rows).column;
  const foldIds =
    labels && factorizeColumn(sourceRowIndices ? takeColumnRows(labels, sourceRowIndices) : labels).distinctValues;
  return {
    ...header,
    names,
    levels: schema.levels.map((levels) => levels && [...levels]),
    droppedRows: droppedRowCount,
    folds: foldCrossProducts.map((products, fold) =>
      packFold(folds ? (foldIds?.[fold] ?? fold) : null, logWeights[fold], products),
    ),
  };
}
