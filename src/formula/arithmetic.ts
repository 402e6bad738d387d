// Evaluates the expressions of a formula on the columns of a table.
import { formatValue } from "../core/errors.ts";
import { createRowError } from "../core/row-error.ts";
import { type Column, isMissing } from "../table/column.ts";
import { assertNoMissingValues, findNonFiniteIndex } from "../table/missing-values.ts";
import type { Table } from "../table/table.ts";
import { createFormulaError, type Expression, getExpressionName, listColumnNames } from "./parser.ts";

const FUNCTIONS = new Map<string, (value: number) => number>([
  ["log", Math.log],
  ["log1p", Math.log1p],
  ["log2", Math.log2],
  ["log10", Math.log10],
  ["sqrt", Math.sqrt],
  ["exp", Math.exp],
  ["abs", Math.abs],
  ["I", (value) => value],
]);

const OPERATORS = new Map<string, (left: number, right: number) => number>([
  ["+", (left, right) => left + right],
  ["-", (left, right) => left - right],
  ["*", (left, right) => left * right],
  ["/", (left, right) => left / right],
]);

/** The rows that a formula is evaluated on. */
export interface FormulaRows {
  /** The formula, for error messages. */
  readonly text: string;
  readonly table: Table;
  /** A row of weight 0 may have an invalid value. */
  readonly weights?: Float64Array;
}

function getColumn({ table }: FormulaRows, name: string): Column {
  return table.select([name]).columns[0];
}

function getNumericColumn(rows: FormulaRows, columnName: string): Float64Array {
  const column = getColumn(rows, columnName);
  if (column.type !== "text") return column.values;
  const row = column.codes.findIndex((_, index) => !isMissing(column, index));
  if (row < 0) return new Float64Array(rows.table.rows).fill(Number.NaN);
  const detail = `is the text ${formatValue(column.levels[column.codes[row]])}, but the formula needs a number there.`;
  throw createRowError("INVALID_INPUT", row, { columnName }, detail);
}

function computeValues(rows: FormulaRows, expression: Expression): Float64Array {
  const { text, table } = rows;
  switch (expression.type) {
    case "name":
      return getNumericColumn(rows, expression.name);
    case "number":
      return new Float64Array(table.rows).fill(expression.value);
    case "dot":
      throw createFormulaError(text, expression.start, '"." can only be a term');
    case "negation":
      return computeValues(rows, expression.operand).map((value) => -value);
    case "power": {
      const exponents = computeValues(rows, expression.exponent);
      return computeValues(rows, expression.base).map((value, row) => value ** exponents[row]);
    }
    case "chain":
      return expression.operations.reduce(
        (leftValues, { operator, operand }) => {
          const applyOperator = OPERATORS.get(operator);
          if (!applyOperator) throw createFormulaError(text, operand.start, `"${operator}" is no arithmetic operator`);
          const rightValues = computeValues(rows, operand);
          return leftValues.map((value, row) => applyOperator(value, rightValues[row]));
        },
        computeValues(rows, expression.first),
      );
    case "call": {
      const applyFunction = FUNCTIONS.get(expression.name);
      if (!applyFunction) {
        const names = [...FUNCTIONS.keys()].join(", ");
        const problem = `the function must be one of ${names}; or poly, ns, factor or offset as a whole term; got ${formatValue(expression.name)}`;
        throw createFormulaError(text, expression.start, problem);
      }
      return computeValues(rows, getOnlyArgument(text, expression)).map((value) => applyFunction(value));
    }
  }
}

/** The argument of a call that takes exactly one. */
export function getOnlyArgument(text: string, call: Expression & { type: "call" }): Expression {
  if (call.args.length === 1 && !call.args[0].name) return call.args[0].value;
  throw createFormulaError(text, call.start, `${call.name}() takes one unnamed argument`);
}

/** The finite values of an arithmetic expression. Throws on a missing input, and on a result such as log(0). */
export function evaluateNumbers(rows: FormulaRows, expression: Expression): Float64Array {
  const values = computeValues(rows, expression);
  const row = findNonFiniteIndex(rows.weights?.map((weight, index) => weight && values[index]) ?? values);
  if (row < 0) return values;
  const columnNames = [...new Set(listColumnNames(expression))];
  assertNoMissingValues(rows.table.select(columnNames).take([row]), Int32Array.of(row));
  const inputs = columnNames.map((name) => `${formatValue(name)} is ${getNumericColumn(rows, name)[row]}`);
  throw createRowError(
    "INVALID_INPUT",
    row,
    { argumentName: getExpressionName(rows.text, expression), columnName: columnNames[0] },
    `is ${values[row]}${inputs.length > 0 ? `, where ${inputs.join(" and ")}` : ""}. Drop that row or change the transform.`,
  );
}

/** A column as it is, or the values of any other expression. Throws on a missing value. */
export function evaluateColumn(rows: FormulaRows, expression: Expression): Column {
  if (expression.type !== "name") return { type: "number", values: evaluateNumbers(rows, expression) };
  assertNoMissingValues(rows.table.select([expression.name]));
  return getColumn(rows, expression.name);
}
