// Validation of chart arguments.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import type { Input } from "../table/input.ts";
import { type ArgumentColumn, readPerRowArgument } from "../table/per-row.ts";

/** Throws if `result` lacks any of `requiredFields`. `expectedDescription` names the expected argument. */
export function assertResultFields<Result>(
  caller: string,
  result: Result,
  requiredFields: readonly string[],
  expectedDescription: string,
): asserts result is NonNullable<Result> {
  if (requiredFields.every((field) => (result as Record<string, unknown> | undefined)?.[field] !== undefined)) return;
  const actualDescription = formatValue(result) === "an object" ? "another kind of object" : formatValue(result);
  throw new ShrinkfitError("INVALID_INPUT", `${caller} requires ${expectedDescription}; got ${actualDescription}.`);
}

/** Returns the column `name` of `data`. */
export function readColumn(caller: string, data: Input, name: string): ArgumentColumn {
  if (typeof name !== "string") {
    throw new ShrinkfitError("INVALID_INPUT", `${caller}: column names must be strings; got ${formatValue(name)}.`);
  }
  const { column } = readPerRowArgument("column", name, data, 0);
  return { column, columnName: name, argumentName: `column ${formatValue(name)}` };
}

/** Throws TOO_FEW_ROWS if `count` is 0. */
export function assertNotEmpty(caller: string, count: number, itemDescription: string): void {
  if (count === 0)
    throw new ShrinkfitError("TOO_FEW_ROWS", `${caller} has no data to plot: there is no ${itemDescription}.`);
}
