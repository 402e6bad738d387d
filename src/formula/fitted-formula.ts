// A formula with the levels and knots of its training rows, which turns raw rows into a model's columns.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Coding } from "../table/coding.ts";
import type { TextColumn } from "../table/column.ts";
import { viewAsTable } from "../table/convert.ts";
import type { Input } from "../table/input.ts";
import { type FixedEffects, type FormulaTerm, matchColumns, type Schema, type SchemaFormula } from "../table/schema.ts";
import { Table } from "../table/table.ts";
import { evaluateNumbers, type FormulaRows, getOnlyArgument } from "./arithmetic.ts";
import {
  evaluateFixedEffect,
  type FixedEffectState,
  type FixedEffectTerm,
  getEffectLabels,
  listFixedEffectTerms,
} from "./fixed-effects.ts";
import {
  createFormulaError,
  type Expression,
  type Formula,
  getExpressionName,
  listColumnNames,
  parseFormula,
} from "./parser.ts";
import { evaluateTerm, planTerms, type TermPlan, type VariableValues } from "./term-columns.ts";
import { expandTerms, type TermList, type Variable } from "./terms.ts";
import {
  assertNoUnseenLevel,
  evaluateBasis,
  evaluateFactor,
  fitVariable,
  getColumnSuffixes,
  getFactorInput,
  moveReferenceLevel,
  type ReferenceLevels,
  type VariableState,
} from "./variables.ts";

/** The saved form of a {@link FittedFormula}. */
export interface FormulaState {
  readonly text: string;
  /** The columns that `.` stands for, if the formula has one. */
  readonly dotNames: readonly string[];
  readonly coding: Coding;
  readonly hasIntercept: boolean;
  /** One for each variable of the predictors. */
  readonly variables: readonly VariableState[];
  /** One for each term after `|`. */
  readonly fixedEffects?: readonly FixedEffectState[];
  readonly absorbedCount?: number;
}

/** The options of {@link fitFormula}. */
export interface FormulaOptions {
  readonly coding: Coding;
  readonly intercept?: boolean;
  readonly referenceLevels?: ReferenceLevels;
}

/** The columns `names` of any input, as a table. */
function selectFormulaColumns(names: readonly string[], x: Input): Table {
  const features = matchColumns([...new Set(names)], x);
  return features instanceof SparseMatrix ? viewAsTable(features) : features;
}

/** A formula that is ready to evaluate. */
export class FittedFormula implements SchemaFormula {
  readonly state: FormulaState;
  readonly text: string;
  readonly hasIntercept: boolean;
  readonly terms: readonly FormulaTerm[];
  readonly columnNames: readonly string[];
  readonly hasOffset: boolean;
  readonly absorbedCount: number;
  /** The names and levels of the columns that {@link expand} returns. */
  readonly columns: Schema;
  readonly #inputNames: readonly string[];
  readonly #termList: TermList;
  readonly #fixedEffectTerms: readonly FixedEffectTerm[];
  readonly #plans: readonly TermPlan[];
  /** The indices of the variables that are in a term. */
  readonly #usedIndices: ReadonlySet<number>;

  constructor(state: FormulaState) {
    const { text, dotNames, coding, hasIntercept } = state;
    const formula = parseFormula(text);
    const termList = expandTerms(text, formula.predictors, dotNames);
    const { variables, terms, offsets } = termList;
    const shapes = variables.map((variable, index) => ({
      name: variable.name,
      levels: state.variables[index].levels,
      suffixes: getColumnSuffixes(text, variable),
    }));
    const plans = planTerms(terms, shapes, coding, hasIntercept || formula.fixedEffects !== undefined);
    this.state = state;
    this.text = text;
    // Fixed effects span the intercept.
    this.hasIntercept = hasIntercept && !formula.fixedEffects;
    this.hasOffset = offsets.length > 0;
    this.absorbedCount = state.absorbedCount ?? 0;
    this.#fixedEffectTerms = listFixedEffectTerms(formula);
    this.#termList = termList;
    this.#plans = plans;
    this.#usedIndices = new Set(terms.flat());
    let end = 0;
    this.terms = plans.map(({ name, columnNames }, termIndex) => {
      const start = end;
      end += columnNames.length;
      return { name, start, end, variables: terms[termIndex].map((index) => variables[index].name) };
    });
    this.columnNames = Object.freeze(plans.flatMap(({ columnNames }) => columnNames));
    const inputs = [
      ...variables.filter((_, index) => this.#usedIndices.has(index)),
      ...offsets,
      ...this.#fixedEffectTerms.flatMap((term) => term.variables),
    ];
    this.#inputNames = Object.freeze([...new Set(inputs.flatMap(({ expression }) => listColumnNames(expression)))]);
    this.columns = {
      names: Object.freeze(plans.flatMap(({ name, levels, columnNames }) => (levels ? name : columnNames))),
      levels: plans.flatMap(({ levels, columnNames }) => (levels ? [levels] : columnNames.map(() => null))),
    };
  }

  #readRows(x: Input): FormulaRows {
    return { text: this.text, table: selectFormulaColumns(this.#inputNames, x) };
  }

  /** Each factor of the terms, with its codes at the rows of `x`. */
  listFactors(x: Input): { variable: Variable; factor: TextColumn }[] {
    const rows = this.#readRows(x);
    return this.#termList.variables.flatMap((variable, index) => {
      const { levels } = this.state.variables[index];
      return levels ? { variable, factor: evaluateFactor(rows, variable, levels) } : [];
    });
  }

  listFixedEffects(): FixedEffects[] {
    return (this.state.fixedEffects ?? []).map((state, index) => ({
      name: this.#fixedEffectTerms[index].name,
      levels: getEffectLabels(state),
      effects: state.effects.slice(),
    }));
  }

  readInputs(x: Input): { table: Table; termInputNames: readonly string[] } {
    const { table } = this.#readRows(x);
    const columns = [...table.columns];
    for (const { variable, factor } of this.listFactors(table)) {
      const input = getFactorInput(this.text, variable.expression);
      if (input.type === "name") columns[table.names.indexOf(input.name)] = factor;
    }
    const termInputNames = [...this.#usedIndices].flatMap((index) =>
      listColumnNames(this.#termList.variables[index].expression),
    );
    return { table: new Table(table.rows, table.names, columns), termInputNames: [...new Set(termInputNames)] };
  }

  expand(x: Input, shouldRejectUnseen = false): Table {
    const rows = this.#readRows(x);
    const values = this.#termList.variables.map((variable, index): VariableValues => {
      const state = this.state.variables[index];
      if (!this.#usedIndices.has(index)) return [];
      if (!state.levels) return evaluateBasis(rows, variable, state);
      const factor = evaluateFactor(rows, variable, state.levels);
      if (shouldRejectUnseen) assertNoUnseenLevel(rows, variable, factor);
      return factor.codes;
    });
    const columns = this.#plans.flatMap((plan) => evaluateTerm(plan, values, rows.table.rows, this.state.coding));
    return new Table(rows.table.rows, this.columns.names, columns);
  }

  computeOffset(x: Input, shouldRejectUnseen = false): Float64Array | undefined {
    const { fixedEffects = [] } = this.state;
    if (!this.hasOffset && fixedEffects.length === 0) return undefined;
    const rows = this.#readRows(x);
    return [
      ...this.#termList.offsets.map(({ expression }) =>
        evaluateNumbers(rows, getOnlyArgument(this.text, expression as Expression & { type: "call" })),
      ),
      ...fixedEffects.map((state, index) =>
        evaluateFixedEffect(rows, this.#fixedEffectTerms[index], state, shouldRejectUnseen),
      ),
    ].reduce((sums, values) => sums.map((sum, row) => sum + values[row]));
  }
}

/** Learns the levels and knots of `formula` from `table`. A `.` stands for `dotNames`. */
export function fitFormula(
  formula: Formula,
  table: Table,
  dotNames: readonly string[],
  options: FormulaOptions,
): FittedFormula {
  const { text, predictors } = formula;
  const { coding, intercept, referenceLevels = {} } = options;
  const { variables, terms, hasIntercept = intercept ?? true } = expandTerms(text, predictors, dotNames);
  if (hasIntercept !== (intercept ?? hasIntercept))
    throw createFormulaError(text, predictors.start, `it contradicts the option intercept: ${intercept}`);
  const usedIndices = new Set(terms.flat());
  const unusedReferenceNames = new Set(Object.keys(referenceLevels));
  const states = variables.map((variable, index): VariableState => {
    if (!usedIndices.has(index)) {
      table.select([...new Set(listColumnNames(variable.expression))]);
      return {};
    }
    const state = fitVariable({ text, table }, variable);
    const inputName = getExpressionName(text, getFactorInput(text, variable.expression));
    const key = [variable.name, inputName].find((name) => Object.hasOwn(referenceLevels, name));
    if (!state.levels || key === undefined) return state;
    unusedReferenceNames.delete(key);
    return { levels: moveReferenceLevel(key, state.levels, referenceLevels[key]) };
  });
  for (const columnName of unusedReferenceNames)
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `referenceLevels: ${formatValue(columnName)} is no factor of the formula.`,
      { columnName },
    );
  const hasDot = variables.some(({ expression }) => text.slice(expression.start, expression.end) === ".");
  return new FittedFormula({ text, dotNames: hasDot ? dotNames : [], coding, hasIntercept, variables: states });
}
