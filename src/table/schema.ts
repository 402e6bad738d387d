import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { createRowError } from "../core/row-error.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { takeSparseColumns } from "../linalg/sparse-slices.ts";
import {
  type Column,
  factorizeColumn,
  MISSING_CODE,
  remapCodes,
  sortLevels,
  type TextColumn,
  UNSEEN_CODE,
} from "./column.ts";
import { toImmutableNames } from "./column-names.ts";
import { findColumnIndices } from "./column-source.ts";
import { assertCategorical } from "./column-types.ts";
import { createColumnSource, type Features, getColumnNames, type Input } from "./input.ts";
import { createValueMatcher, formatLevel } from "./level-identity.ts";
import { lookUpLevel } from "./rare-levels.ts";
import { Table } from "./table.ts";

/** One term of a formula, and its design columns [start, end). */
export interface FormulaTerm {
  readonly name: string;
  readonly start: number;
  readonly end: number;
  /** More than one for an interaction. */
  readonly variables: readonly string[];
}

/** The estimated effects of one absorbed term. */
export interface FixedEffects {
  readonly name: string;
  /** For a combination of columns, their levels joined by ":". */
  readonly levels: readonly string[];
  /** One for each level. In each term after the first, the first level's effect is 0. */
  readonly effects: Float64Array;
}

/** The formula that computes a schema's columns from raw rows. */
export interface SchemaFormula {
  readonly text: string;
  readonly hasIntercept: boolean;
  readonly terms: readonly FormulaTerm[];
  /** The names of the design matrix's columns. */
  readonly columnNames: readonly string[];
  readonly hasOffset: boolean;
  /** The number of parameters of the fixed effects; 0 without any. */
  readonly absorbedCount: number;
  /** Copies of the fixed effects. */
  listFixedEffects(): FixedEffects[];
  /** The columns of `x` that it reads, with each factor's as text in its training levels, and which of them are in a term. */
  readInputs(x: Input): { table: Table; termInputNames: readonly string[] };
  /** The schema's columns at the rows of `x`. Throws on a missing value and, on request, on an unseen level. */
  expand(x: Input, shouldRejectUnseen?: boolean): Table;
  /** The sum of the `offset()` terms and the fixed effects at the rows of `x`, if there are any. */
  computeOffset(x: Input, shouldRejectUnseen?: boolean): Float64Array | undefined;
}

/** The names and levels of a model's training columns, used to encode new rows identically. */
export interface Schema {
  readonly names: readonly string[];
  /** Each text column's levels, and `null` for each numeric column. */
  readonly levels: readonly (readonly string[] | null)[];
  /** @internal Present if the columns are the terms of a formula. */
  readonly formula?: SchemaFormula;
}

/** The schema of training features, and the features with their text coded by its sorted levels. */
export function inferSchema(features: Features): { schema: Schema; features: Features } {
  const names = toImmutableNames(getColumnNames(features));
  if (features instanceof SparseMatrix)
    return { schema: { names, levels: new Array(names.length).fill(null) }, features };
  for (const [index, column] of features.columns.entries()) assertCategorical(column, names[index]);
  const columns = features.columns.map((column) => (column.type === "text" ? sortLevels(column) : column));
  const levels = columns.map((column) => (column.type === "text" ? Object.freeze([...column.levels]) : null));
  return { schema: { names, levels }, features: new Table(features.rows, names, columns) };
}

const levelCodeCache = new WeakMap<readonly string[], ReadonlyMap<string, number>>();

/** The code of each level, cached for the lifetime of `levels`. */
export function getLevelCodes(levels: readonly string[]): ReadonlyMap<string, number> {
  let codes = levelCodeCache.get(levels);
  if (!codes) {
    codes = new Map(levels.map((level, code) => [level, code]));
    levelCodeCache.set(levels, codes);
  }
  return codes;
}

/** Converts a column to text. A small batch of ids can be inferred as numbers or booleans. */
export function toTextColumn(column: Column): TextColumn {
  if (column.type === "text") return column;
  const { codes, distinctValues } = factorizeColumn(column);
  return {
    type: "text",
    codes,
    levels: distinctValues.map((value) => formatLevel(value as number, column.type)),
    sourceType: column.type,
  };
}

function createLevelMatcher({ sourceType }: TextColumn, levels: readonly string[]): (level: string) => number {
  if (sourceType) return createValueMatcher(levels, sourceType);
  const codesByLevel = getLevelCodes(levels);
  return (level) => lookUpLevel(codesByLevel, levels, level) ?? UNSEEN_CODE;
}

/** Encodes a column by `levels`, under the rule in level-identity.ts; any other level becomes {@link UNSEEN_CODE}. */
export function matchLevels(column: Column, levels: readonly string[]): TextColumn {
  const textColumn = toTextColumn(column);
  const getCode = createLevelMatcher(textColumn, levels);
  // A few rows taken from a large table still carry all of its levels.
  const codes =
    textColumn.codes.length < textColumn.levels.length
      ? textColumn.codes.map((code) => (code < 0 ? code : getCode(textColumn.levels[code])))
      : remapCodes(textColumn.codes, Int32Array.from(textColumn.levels, getCode));
  return { type: "text", codes, levels };
}

/** Throws on text in a column that was numeric in training. */
function matchNumericColumn(column: Column, name: string): Column {
  if (column.type !== "text") return column;
  const row = column.codes.findIndex((code) => code !== MISSING_CODE);
  if (row < 0) return { type: "number", values: new Float64Array(column.codes.length).fill(Number.NaN) };
  throw createRowError(
    "INVALID_INPUT",
    row,
    { columnName: name },
    `is the text ${formatValue(column.levels[column.codes[row]])}, ` +
      "but the model was fitted on numbers or dates there. Convert the column with toTable(x, { types }).",
  );
}

function checkColumnCount(names: readonly string[], columnCount: number): void {
  if (columnCount !== names.length) {
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      `x has ${columnCount} columns, but the model was fitted on ${names.length}. ` +
        "Unnamed columns are matched by index: pass exactly the training columns, in the same order.",
    );
  }
}

function matchSparseColumns(names: readonly string[], matrix: SparseMatrix): SparseMatrix {
  if (matrix.names === names) return matrix;
  const columnIndices = matrix.names && findColumnIndices(matrix.names, names);
  if (!columnIndices) checkColumnCount(names, matrix.columns);
  const isInOrder =
    columnIndices?.length === matrix.columns && columnIndices.every((columnIndex, index) => columnIndex === index);
  return !columnIndices || isInOrder ? matrix : takeSparseColumns(matrix, columnIndices);
}

/** The columns of `x` in the order of `names`, unconverted. Unnamed columns are matched by index. */
export function matchColumns(names: readonly string[], x: Input): Features {
  if (x instanceof SparseMatrix) return matchSparseColumns(names, x);
  const source = createColumnSource(x, true);
  if (source.rowCount === 0) {
    const emptyColumn: Column = { type: "number", values: new Float64Array(0) };
    return new Table(0, names, Array(names.length).fill(emptyColumn));
  }
  if (!source.hasNames) checkColumnCount(names, source.names.length);
  return new Table(
    source.rowCount,
    names,
    source.readColumns(source.hasNames ? findColumnIndices(source.names, names) : [...names.keys()]),
  );
}

/** Reads rows for prediction: the schema's columns in its order, with text coded by its levels. */
export function matchSchema(schema: Schema, x: Input): Features {
  if (schema.formula) return schema.formula.expand(x);
  const textColumnIndex = x instanceof SparseMatrix ? schema.levels.findIndex((levels) => levels !== null) : -1;
  if (textColumnIndex >= 0) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `x is a SparseMatrix, but the model needs text in column ${formatValue(schema.names[textColumnIndex])}. Pass a table or records.`,
      { columnName: schema.names[textColumnIndex] },
    );
  }
  const features = matchColumns(schema.names, x);
  if (features instanceof SparseMatrix) return features;
  const { rows: rowCount, columns } = features;
  const matchedColumns = schema.levels.map((levels, index) =>
    levels ? matchLevels(columns[index], levels) : matchNumericColumn(columns[index], schema.names[index]),
  );
  return new Table(rowCount, schema.names, matchedColumns);
}

/** The schema with each text column's new levels appended; the same object if there are none. */
export function appendNewLevels(schema: Schema, features: Features): Schema {
  if (features instanceof SparseMatrix) return schema;
  const levels = schema.levels.map((knownLevels, index) => {
    if (!knownLevels) return knownLevels;
    const textColumn = toTextColumn(features.columns[index]);
    const getCode = createLevelMatcher(textColumn, knownLevels);
    const newLevels = sortLevels(textColumn).levels.filter((level) => getCode(level) === UNSEEN_CODE);
    return newLevels.length > 0 ? Object.freeze(knownLevels.concat(newLevels)) : knownLevels;
  });
  return levels.some((columnLevels, index) => columnLevels !== schema.levels[index]) ? { ...schema, levels } : schema;
}
