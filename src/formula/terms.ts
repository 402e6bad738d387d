// Expands the operators of a formula's right-hand side into a list of terms, by R's rules.
import { createFormulaError, type Expression, getExpressionName, type Operation } from "./parser.ts";

/** A column, or a function of columns, such as `log(cpm)`. */
export interface Variable {
  readonly name: string;
  readonly expression: Expression;
}

/** A main effect or an interaction: ascending indices into the variables. */
export type TermVariables = readonly number[];

/** An expanded right-hand side. */
export interface TermList {
  /** In order of first appearance. Some may be in no term, after a `-`. */
  readonly variables: readonly Variable[];
  /** In order of degree, and then of appearance. */
  readonly terms: readonly TermVariables[];
  /** The calls of `offset`. */
  readonly offsets: readonly Variable[];
  /** Undefined if the formula has neither `0` nor `1`. */
  readonly hasIntercept: boolean | undefined;
}

const MAX_TERM_COUNT = 10_000;

function removeDuplicates(terms: readonly TermVariables[]): TermVariables[] {
  return [...new Map(terms.map((term) => [term.join(), term])).values()];
}

function mergeTerms(first: TermVariables, second: TermVariables): TermVariables {
  return [...new Set([...first, ...second])].sort((left, right) => left - right);
}

/** Expands `rightSide`, a part of the formula `text`. A `.` stands for `dotNames`. */
export function expandTerms(text: string, rightSide: Expression, dotNames: readonly string[]): TermList {
  const variables: Variable[] = [];
  const variableIndices = new Map<string, number>();
  const offsets: Variable[] = [];
  let hasIntercept: boolean | undefined;

  function addVariable(expression: Expression): TermVariables {
    // Calls that differ only in spacing or quoting are one variable.
    const key = JSON.stringify(expression, (field, value) =>
      field === "start" || field === "end" ? undefined : value,
    );
    if (!variableIndices.has(key))
      variableIndices.set(key, variables.push({ name: getExpressionName(text, expression), expression }) - 1);
    return [variableIndices.get(key) as number];
  }

  function assertTermCount(termCount: number, { start }: Expression): void {
    if (termCount > MAX_TERM_COUNT)
      throw createFormulaError(text, start, `it expands to more than ${MAX_TERM_COUNT} terms`);
  }

  function crossTerms(left: TermVariables[], right: TermVariables[], expression: Expression): TermVariables[] {
    assertTermCount((left.length * right.length) / 2, expression);
    return removeDuplicates(left.flatMap((first) => right.map((second) => mergeTerms(first, second))));
  }

  /** `sign` is 1 or −1 where the expression is added to or removed from the model, and 0 inside a product. */
  function applyOperation(left: TermVariables[], { operator, operand }: Operation, sign: number): TermVariables[] {
    const right = expand(operand, operator === "-" ? -sign : sign);
    if (operator === "-") {
      const removedKeys = new Set(right.map((term) => term.join()));
      return left.filter((term) => !removedKeys.has(term.join()));
    }
    if (operator === ":") return crossTerms(left, right, operand);
    if (operator === "/") return [...left, ...crossTerms([left.reduce(mergeTerms, [])], right, operand)];
    return [...left, ...right, ...(operator === "*" ? crossTerms(left, right, operand) : [])];
  }

  function expandPower(base: Expression, exponent: Expression): TermVariables[] {
    if (exponent.type !== "number" || !Number.isInteger(exponent.value) || exponent.value < 1)
      throw createFormulaError(
        text,
        exponent.start,
        "the exponent of terms must be a positive integer; for a power, write I(x^2)",
      );
    const baseTerms = expand(base, 0);
    let terms = baseTerms;
    for (let degree = 1; degree < Math.min(exponent.value, baseTerms.length); degree++)
      terms = crossTerms(baseTerms, terms, base);
    return terms;
  }

  function expand(expression: Expression, sign: number): TermVariables[] {
    const { start, end } = expression;
    if (expression.type === "dot") return dotNames.map((name) => addVariable({ type: "name", name, start, end }));
    if (expression.type === "power") return expandPower(expression.base, expression.exponent);
    if (expression.type === "negation") return applyOperation([], { operator: "-", operand: expression.operand }, sign);
    if (expression.type === "number") {
      if (sign === 0 || (expression.value !== 0 && expression.value !== 1))
        throw createFormulaError(text, start, "only 0 or 1 can be added or removed; put arithmetic in I()");
      hasIntercept = (expression.value === 1) === sign > 0;
      return [];
    }
    if (expression.type === "chain") {
      const operandSign = "+-".includes(expression.operations[0].operator) ? sign : 0;
      return expression.operations.reduce(
        (terms, operation) => {
          assertTermCount(terms.length, operation.operand);
          return applyOperation(terms, operation, operandSign);
        },
        expand(expression.first, operandSign),
      );
    }
    if (expression.type === "name" || expression.name !== "offset") return [addVariable(expression)];
    if (sign !== 1) throw createFormulaError(text, start, "offset() can only be added");
    offsets.push({ name: getExpressionName(text, expression), expression });
    return [];
  }

  const terms = removeDuplicates(expand(rightSide, 1)).sort((first, second) => first.length - second.length);
  assertTermCount(terms.length, rightSide);
  return { variables, terms, offsets, hasIntercept };
}
