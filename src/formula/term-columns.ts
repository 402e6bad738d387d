// The design columns of each term. A term of factors alone stays one code a row; any other becomes numeric columns.
import { ShrinkfitError } from "../core/errors.ts";
import { MAX_DENSE_ELEMENTS } from "../linalg/matrix.ts";
import type { Coding } from "../table/coding.ts";
import { type Column, UNSEEN_CODE } from "../table/column.ts";
import type { TermVariables } from "./terms.ts";

/** One variable within a term. */
interface TermFactor {
  readonly variableIndex: number;
  /** The name of each of the variable's columns in this term. */
  readonly labels: readonly string[];
  /** For a factor: its first level with a column, which is 1 under treatment contrasts. */
  readonly firstCode?: number;
}

/** How a term becomes design columns. As in R, its first variable varies fastest. */
export interface TermPlan {
  readonly name: string;
  readonly factors: readonly TermFactor[];
  readonly columnNames: readonly string[];
  /** For a term of factors alone: the levels of its text column. Under "drop first", level 0 has no design column. */
  readonly levels: readonly string[] | null;
}

/** A variable's name, and its factor levels or the suffixes of its numeric columns. */
export interface VariableShape {
  readonly name: string;
  readonly levels?: readonly string[];
  readonly suffixes: readonly string[];
}

/** A factor's codes, or a numeric variable's columns. */
export type VariableValues = Int32Array | readonly Float64Array[];

const MAX_INTERACTION_COLUMN_COUNT = 1_000_000;

/** R's rule: a factor uses contrasts where the rest of its term is empty or lies within an earlier term. */
function usesContrasts(terms: readonly TermVariables[], termIndex: number, variableIndex: number): boolean {
  const otherVariables = terms[termIndex].filter((index) => index !== variableIndex);
  const containsOthers = (term: TermVariables): boolean => otherVariables.every((index) => term.includes(index));
  return otherVariables.length === 0 || terms.slice(0, termIndex).some(containsOthers);
}

/** Plans each term. Under "all levels" every level has a column; otherwise factors are coded as in R's `model.matrix`. */
export function planTerms(
  terms: readonly TermVariables[],
  shapes: readonly VariableShape[],
  coding: Coding,
  hasIntercept: boolean,
): TermPlan[] {
  // Without an intercept, the first factor with contrasts gets all its levels instead.
  let needsFullFactor = !hasIntercept;
  return terms.map((term, termIndex) => {
    const factors = term.map((variableIndex): TermFactor => {
      const { name, levels, suffixes } = shapes[variableIndex];
      if (!levels) return { variableIndex, labels: suffixes.map((suffix) => name + suffix) };
      const firstCode = Number(
        coding === "drop first" && !needsFullFactor && usesContrasts(terms, termIndex, variableIndex),
      );
      needsFullFactor = false;
      return { variableIndex, firstCode, labels: levels.slice(firstCode).map((level) => `${name}=${level}`) };
    });
    const name = term.map((variableIndex) => shapes[variableIndex].name).join(":");
    const columnCount = factors.reduce((count, { labels }) => count * labels.length, 1);
    if (term.length > 1 && columnCount > MAX_INTERACTION_COLUMN_COUNT)
      throw new ShrinkfitError(
        "TOO_LARGE",
        `The term ${name} has ${columnCount} columns, and the limit is ${MAX_INTERACTION_COLUMN_COUNT}. Merge levels, or remove it.`,
      );
    const columnNames = factors
      .map(({ labels }) => labels)
      .reduce((prefixes, labels) => labels.flatMap((label) => prefixes.map((prefix) => `${prefix}:${label}`)));
    const isCategorical = factors.every(({ firstCode }) => firstCode !== undefined);
    const levels = coding === "drop first" ? ["", ...columnNames] : columnNames;
    return { name, factors, columnNames, levels: isCategorical ? levels : null };
  });
}

function combineCodes(
  { factors, columnNames }: TermPlan,
  levels: readonly string[],
  values: readonly VariableValues[],
  rowCount: number,
): Column {
  const codes = new Int32Array(rowCount).fill(levels.length - columnNames.length);
  let stride = 1;
  for (const { variableIndex, labels, firstCode = 0 } of factors) {
    const factorCodes = values[variableIndex] as Int32Array;
    for (let row = 0; row < rowCount; row++) {
      const code = factorCodes[row];
      if (code < 0) codes[row] = UNSEEN_CODE;
      else if (code < firstCode) codes[row] = 0;
      else if (codes[row] >= levels.length - columnNames.length) codes[row] += stride * (code - firstCode);
    }
    stride *= labels.length;
  }
  return { type: "text", codes, levels };
}

/** A factor's indicator columns. An unseen level gets the mean over the levels, or 0 in a penalized model. */
function createIndicators(codes: Int32Array, { labels, firstCode = 0 }: TermFactor, coding: Coding): Float64Array[] {
  const unseenValue = coding === "drop first" ? 1 / (labels.length + firstCode) : 0;
  return labels.map((_, index) =>
    new Float64Array(codes.length).map((__, row) =>
      codes[row] < 0 ? unseenValue : Number(codes[row] === index + firstCode),
    ),
  );
}

/** A term's one text column, or its numeric columns. `values` has an entry for each variable of the term. */
export function evaluateTerm(
  plan: TermPlan,
  values: readonly VariableValues[],
  rowCount: number,
  coding: Coding,
): Column[] {
  if (plan.levels) return [combineCodes(plan, plan.levels, values, rowCount)];
  if (rowCount * plan.columnNames.length > MAX_DENSE_ELEMENTS / 8)
    throw new ShrinkfitError(
      "TOO_LARGE",
      `The term ${plan.name} has ${plan.columnNames.length} numeric columns, which exceed 2 GiB at ${rowCount} rows. Merge levels, or remove it.`,
    );
  return plan.factors
    .map((factor) => {
      const factorValues = values[factor.variableIndex];
      return factorValues instanceof Int32Array ? createIndicators(factorValues, factor, coding) : factorValues;
    })
    .reduce((products, columns) =>
      columns.flatMap((column) => products.map((product) => product.map((value, row) => value * column[row]))),
    )
    .map((columnValues) => ({ type: "number", values: columnValues }));
}
