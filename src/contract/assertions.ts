// Assertions that need no test runner and no Node module.
import { type ErrorCode, ShrinkfitError } from "../core/errors.ts";

/** Throws unless `condition` holds. */
export function assertContract(condition: boolean, message: string): asserts condition {
  if (!condition) throw new ShrinkfitError("INVALID_MODEL", `Contract violation: ${message}.`);
}

/** Asserts |actual − expected| ≤ `tolerance` × max(1, |expected|) for each element; by default, identical bits. */
export function assertClose(actual: ArrayLike<number>, expected: ArrayLike<number>, tolerance = 0): void {
  assertContract(actual.length === expected.length, `expected ${expected.length} values, got ${actual.length}`);
  for (let index = 0; index < expected.length; index++) {
    const maxError = tolerance * Math.max(1, Math.abs(expected[index]));
    const isClose = Object.is(actual[index], expected[index]) || Math.abs(actual[index] - expected[index]) < maxError;
    if (!isClose)
      assertContract(false, `value ${index} is ${actual[index]}; expected ${expected[index]} ± ${maxError}`);
  }
}

/** Asserts that `action` throws a ShrinkfitError with these fields, whose message contains `mentions`. */
export function assertThrows(
  action: () => unknown,
  code: ErrorCode,
  { mentions = "", ...location }: { rowIndex?: number; columnName?: string; mentions?: string },
): void {
  let error: unknown = "no error";
  try {
    action();
  } catch (caughtError) {
    error = caughtError;
  }
  assertContract(
    error instanceof ShrinkfitError &&
      error.code === code &&
      error.rowIndex === location.rowIndex &&
      error.columnName === location.columnName &&
      error.message.includes(mentions),
    `expected a ShrinkfitError with ${JSON.stringify({ code, ...location, mentions })}; got ${error}`,
  );
}
