// How a formula enters a fit: its response becomes a column, and its terms replace the features.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import type { OptionRule } from "../core/options.ts";
import { withSourceRowIndices } from "../core/row-error.ts";
import { evaluateNumbers } from "../formula/arithmetic.ts";
import { FittedFormula, type FormulaOptions, fitFormula } from "../formula/fitted-formula.ts";
import { type AbsorbedFactor, fitFixedEffect, listFixedEffectTerms } from "../formula/fixed-effects.ts";
import { createFormulaError, getExpressionName, listColumnNames, parseFormula, quoteName } from "../formula/parser.ts";
import { moveReferenceLevel, type ReferenceLevels } from "../formula/variables.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Coding } from "../table/coding.ts";
import type { TextColumn } from "../table/column.ts";
import { findColumnIndices } from "../table/column-source.ts";
import { viewAsTable } from "../table/convert.ts";
import { type Features, getColumnNames } from "../table/input.ts";
import { type ArgumentColumn, readFiniteNumbers, readPerRowArgument } from "../table/per-row.ts";
import { markRareLevels } from "../table/rare-levels.ts";
import { matchLevels, type Schema, type SchemaFormula } from "../table/schema.ts";
import { Table } from "../table/table.ts";
import { createFormulaSchema } from "./formula-schema.ts";
import type { TrainingRows } from "./training-rows.ts";
import type { Given, Target } from "./types.ts";

export type { ReferenceLevels };

/** The parts of a formula that an estimator supports, besides terms. */
export interface FormulaSupport {
  /** Default "drop first". */
  readonly coding?: Coding;
  /** Whether it reads `schema.formula.hasIntercept`. */
  readonly canOmitIntercept?: boolean;
  /** Whether it absorbs the terms after `|`. */
  readonly canAbsorb?: boolean;
}

/** The rule of the `referenceLevels` option. */
export const referenceLevelsRule: OptionRule = {
  description: 'an object with a level for each column, such as { age: "25-34" }',
  accepts: (value) =>
    typeof value === "object" &&
    value !== null &&
    !Array.isArray(value) &&
    Object.values(value).every((level) => ["string", "number", "boolean"].includes(typeof level)),
};

/** Whether `y` is a formula: a string that contains `~` and is no column name. */
function isFormula(x: Features, y: unknown): y is string {
  return typeof y === "string" && y.includes("~") && !getColumnNames(x).includes(y);
}

/** Throws if `y` is a formula. */
export function assertNoFormula(x: Features, y: unknown): void {
  if (!isFormula(x, y)) return;
  throw new ShrinkfitError(
    "UNSUPPORTED",
    `y is the formula ${formatValue(y)}, which only linear, generalized linear, Cox and penalized fits take. Pass a column name.`,
  );
}

/** The input of a fit, with the response of any formula as a column. */
export interface ResponseInput {
  readonly features: Features;
  readonly y: Target;
  readonly formula?: string;
  /** `y` and the columns that it is computed from, which are no features. */
  readonly responseNames: readonly unknown[];
  /** The columns that a formula's right-hand side names. They stay features even if an option names them too. */
  readonly predictorNames: readonly string[];
}

/** Evaluates the response, if `y` is a formula. A row of weight 0 may have an invalid one. */
export function readResponse(x: Features, y: Target, weights: Given["weights"]): ResponseInput {
  if (!isFormula(x, y)) return { features: x, y, responseNames: [y], predictorNames: [] };
  const { response, predictors, fixedEffects } = parseFormula(y);
  const responseName = getExpressionName(y, response);
  const table = viewAsTable(x);
  const input = {
    y: responseName,
    formula: y,
    responseNames: [responseName, ...listColumnNames(response)],
    predictorNames: [predictors, ...(fixedEffects ? [fixedEffects] : [])].flatMap(listColumnNames),
  };
  if (response.type === "name") return { ...input, features: table };
  const rowWeights =
    weights === undefined ? undefined : readFiniteNumbers(readPerRowArgument("weights", weights, x, x.rows), 0);
  return {
    ...input,
    features: table.withColumn(responseName, evaluateNumbers({ text: y, table, weights: rowWeights }, response)),
  };
}

/** The offset of `rows` plus the `offset()` terms of `formula`. */
export function addFormulaOffset(
  { features, offset }: TrainingRows,
  formula?: SchemaFormula,
): Float64Array | undefined {
  return formula?.computeOffset(features)?.map((value, row) => value + (offset?.[row] ?? 0)) ?? offset;
}

/** The `x` and `y` by which a meta-estimator passes on rows: with their formula, if `target` came from one. */
export function toEstimatorArguments(
  x: Features,
  y: ArrayLike<unknown>,
  { formula }: ArgumentColumn,
): [Features, Target] {
  if (!formula) return [x, y as Target];
  const { text, response, tildeIndex } = parseFormula(formula);
  const responseName = getExpressionName(text, response);
  return [
    viewAsTable(x).withColumn(responseName, y as ArrayLike<number>),
    `${quoteName(responseName)} ${text.slice(tildeIndex)}`,
  ];
}

/** Replaces the features of `rows` by the terms of a formula, and adds its offsets. */
export function expandFormula<Rows extends TrainingRows>(
  rows: Rows,
  formulaText: string,
  options: Omit<FormulaOptions, "coding">,
  { coding = "drop first", canOmitIntercept, canAbsorb }: FormulaSupport,
): Rows & { readonly schema: Schema } {
  const formula = parseFormula(formulaText);
  const { text, predictors, fixedEffects } = formula;
  if (fixedEffects && !canAbsorb)
    throw createFormulaError(
      text,
      fixedEffects.start,
      "only least squares and Poisson regression absorb fixed effects; add these as terms",
    );
  const table = rows.features as Table;
  const absorbedNames = fixedEffects ? listColumnNames(fixedEffects) : [];
  const dotNames = table.names.filter((name) => !absorbedNames.includes(name));
  return withSourceRowIndices(rows.sourceRowIndices, () => {
    const fittedFormula = fitFormula(formula, table, dotNames, { ...options, coding });
    if (!fittedFormula.hasIntercept && !canOmitIntercept)
      throw createFormulaError(text, predictors.start, "this estimator's intercept cannot be removed");
    if (coding === "all levels")
      for (const { factor } of fittedFormula.listFactors(table)) markRareLevels(factor.levels, factor);
    const expandedRows = {
      ...rows,
      features: fittedFormula.expand(table),
      offset: addFormulaOffset(rows, fittedFormula),
      schema: createFormulaSchema(fittedFormula),
    };
    if (!fixedEffects) return expandedRows;
    const absorbedFactors = listFixedEffectTerms(formula).map((term) => fitFixedEffect({ text, table }, term));
    return { ...expandedRows, absorbedFactors };
  });
}

/** A formula's `schema` with the estimated `effects` of each of `factors`, which take `absorbedCount` parameters. */
export function withFixedEffects(
  schema: Schema,
  factors: readonly AbsorbedFactor[],
  effects: readonly Float64Array[],
  absorbedCount: number,
): Schema {
  const fixedEffects = factors.map(({ levels, cells }, index) => ({ levels, cells, effects: effects[index] }));
  return createFormulaSchema(
    new FittedFormula({ ...(schema.formula as FittedFormula).state, fixedEffects, absorbedCount }),
  );
}

/** Recodes the text columns named in `referenceLevels`, so that each has that level first. */
export function applyReferenceLevels(
  { schema, features }: { schema: Schema; features: Features },
  referenceLevels: ReferenceLevels = {},
): { schema: Schema; features: Features } {
  const names = Object.keys(referenceLevels);
  if (names.length === 0) return { schema, features };
  const levels = [...schema.levels];
  const columns = features instanceof SparseMatrix ? [] : [...features.columns];
  for (const index of findColumnIndices(schema.names, names)) {
    const [columnName, columnLevels] = [schema.names[index], levels[index]];
    if (!columnLevels)
      throw new ShrinkfitError(
        "INVALID_OPTION",
        `referenceLevels: column ${formatValue(columnName)} is not text. Use factor() in a formula.`,
        { columnName },
      );
    const column: TextColumn = matchLevels(
      columns[index],
      moveReferenceLevel(columnName, columnLevels, referenceLevels[columnName]),
    );
    [columns[index], levels[index]] = [column, column.levels];
  }
  return { schema: { ...schema, levels }, features: new Table(features.rows, schema.names, columns) };
}
