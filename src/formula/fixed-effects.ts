// The terms after `|`: each is a factor, or a combination of factors, with one effect per observed level.
import { ShrinkfitError } from "../core/errors.ts";
import { factorizeColumn, type TextColumn, UNSEEN_CODE } from "../table/column.ts";
import type { FormulaRows } from "./arithmetic.ts";
import { createFormulaError, type Expression, type Formula, getExpressionName, getOperands } from "./parser.ts";
import type { Variable } from "./terms.ts";
import { assertNoUnseenLevel, createUnseenLevelError, evaluateFactor, readFactor } from "./variables.ts";

/** One absorbed term. */
export interface FixedEffectTerm {
  readonly name: string;
  /** More than one for a combination, written `a^b` or `a:b`. */
  readonly variables: readonly Variable[];
}

/** What an absorbed term learned from the training rows. */
export interface FixedEffectState {
  /** For each variable. */
  readonly levels: readonly (readonly string[])[];
  /** For a combination: the observed cells, ascending, each as a mixed-radix number of its variables' codes. */
  readonly cells?: Float64Array;
  /** For each level or cell. */
  readonly effects: Float64Array;
}

/** The terms after `|`. */
export function listFixedEffectTerms({ text, fixedEffects }: Formula): FixedEffectTerm[] {
  function flatten(expression: Expression, operator: string): Expression[] {
    const isChain =
      expression.type === "chain" && expression.operations.every((operation) => operation.operator === operator);
    const isCombination = expression.type === "power" && operator === ":";
    return isChain || isCombination
      ? getOperands(expression).flatMap((operand) => flatten(operand, operator))
      : [expression];
  }
  function toVariable(expression: Expression): Variable {
    if (expression.type === "name" || expression.type === "call")
      return { name: getExpressionName(text, expression), expression };
    throw createFormulaError(text, expression.start, "expected fixed effects such as campaign + region^month");
  }
  return (fixedEffects ? flatten(fixedEffects, "+") : []).map((expression) => ({
    name: getExpressionName(text, expression),
    variables: flatten(expression, ":").map(toVariable),
  }));
}

/** Each row's cell as a mixed-radix number, negative if a level is unseen. */
function computeCells(factors: readonly TextColumn[]): Float64Array {
  return factors.reduce(
    (cells, { codes, levels }) =>
      cells.map((cell, row) => (codes[row] < 0 ? -Infinity : cell * levels.length + codes[row])),
    new Float64Array(factors[0].codes.length),
  );
}

/** An absorbed term on the training rows. */
export interface AbsorbedFactor extends Omit<FixedEffectState, "effects"> {
  /** Each row's level or cell. */
  readonly codes: Int32Array;
  readonly levelCount: number;
}

/** Learns a term's levels, and codes the rows by them. */
export function fitFixedEffect(rows: FormulaRows, term: FixedEffectTerm): AbsorbedFactor {
  const factors = term.variables.map((variable) => readFactor(rows, variable));
  const levels = factors.map((factor) => factor.levels);
  if (factors.length === 1) return { levels, codes: factors[0].codes, levelCount: levels[0].length };
  if (levels.reduce((count, { length }) => count * length, 1) > Number.MAX_SAFE_INTEGER)
    throw new ShrinkfitError(
      "TOO_LARGE",
      `The fixed effect ${term.name} has more than 2^53 combinations of levels. Combine fewer columns.`,
    );
  const { codes, distinctValues } = factorizeColumn({ type: "number", values: computeCells(factors) });
  return { levels, cells: Float64Array.from(distinctValues as number[]), codes, levelCount: distinctValues.length };
}

const cellCodeCache = new WeakMap<Float64Array, ReadonlyMap<number, number>>();

/** Each row's index into `effects`, or {@link UNSEEN_CODE}. */
function encodeFixedEffect(rows: FormulaRows, term: FixedEffectTerm, { levels, cells }: FixedEffectState): Int32Array {
  const factors = term.variables.map((variable, index) => evaluateFactor(rows, variable, levels[index]));
  if (!cells) return factors[0].codes;
  const codeByCell = cellCodeCache.get(cells) ?? new Map(Array.from(cells, (cell, code) => [cell, code]));
  cellCodeCache.set(cells, codeByCell);
  return Int32Array.from(computeCells(factors), (cell) => codeByCell.get(cell) ?? UNSEEN_CODE);
}

/** Each row's effect. An unseen level gets the mean of the finite effects, unless `shouldRejectUnseen` is set. */
export function evaluateFixedEffect(
  rows: FormulaRows,
  term: FixedEffectTerm,
  state: FixedEffectState,
  shouldRejectUnseen: boolean,
): Float64Array {
  const codes = encodeFixedEffect(rows, term, state);
  const unseenRow = codes.indexOf(UNSEEN_CODE);
  if (unseenRow >= 0 && shouldRejectUnseen) {
    const rowLevels = term.variables.map((variable, index) => {
      const factor = evaluateFactor(rows, variable, state.levels[index]);
      assertNoUnseenLevel(rows, variable, factor);
      return factor.levels[factor.codes[unseenRow]];
    });
    throw createUnseenLevelError(unseenRow, term.name, rowLevels.join(":"));
  }
  const finiteEffects = unseenRow < 0 ? new Float64Array(0) : state.effects.filter(Number.isFinite);
  const meanEffect = finiteEffects.reduce((mean, effect) => mean + effect / finiteEffects.length, 0);
  return new Float64Array(codes).map((code) => (code < 0 ? meanEffect : state.effects[code]));
}

/** The label of each effect: its level, or for a combination its levels joined by ":". */
export function getEffectLabels({ levels, cells }: FixedEffectState): readonly string[] {
  if (!cells) return levels[0];
  return Array.from(cells, (cell) => {
    const labels: string[] = [];
    let remainder = cell;
    for (const variableLevels of levels.toReversed()) {
      labels.unshift(variableLevels[remainder % variableLevels.length]);
      remainder = Math.floor(remainder / variableLevels.length);
    }
    return labels.join(":");
  });
}

/** Whether a loaded `state` has the sizes that `term` needs. An effect of −Infinity is a Poisson mean of 0. */
export function isValidFixedEffect(
  { variables }: FixedEffectTerm,
  { levels, cells, effects }: FixedEffectState,
): boolean {
  return (
    levels.length === variables.length &&
    (cells !== undefined) === variables.length > 1 &&
    effects.length === (cells ?? levels[0]).length &&
    effects.every((effect) => effect < Infinity)
  );
}
