import { expect } from "vitest";
import { type ErrorCode, ShrinkfitError } from "../../src/core/errors.ts";

function expectWithin(
  actual: ArrayLike<number>,
  expected: ArrayLike<number>,
  getMaxError: (expectedValue: number) => number,
): void {
  expect(actual.length).toBe(expected.length);
  for (let index = 0; index < expected.length; index++) {
    const maxError = Number.isFinite(expected[index]) ? getMaxError(expected[index]) : 0;
    if (actual[index] !== expected[index] && !(Math.abs(actual[index] - expected[index]) <= maxError)) {
      expect.fail(`actual[${index}] is ${actual[index]}; expected ${expected[index]} ± ${maxError}`);
    }
  }
}

/** Asserts |actual − expected| ≤ `tolerance` × max(1, |expected|) for each element. */
export function expectClose(actual: ArrayLike<number>, expected: ArrayLike<number>, tolerance: number): void {
  expectWithin(actual, expected, (value) => tolerance * Math.max(1, Math.abs(value)));
}

/** Asserts |actual − expected| ≤ `tolerance` × |expected| for each element. For p-values and tail probabilities. */
export function expectRelativelyClose(actual: ArrayLike<number>, expected: ArrayLike<number>, tolerance: number): void {
  expectWithin(actual, expected, (value) => tolerance * Math.abs(value));
}

/** The expected fields of a ShrinkfitError. An omitted `rowIndex` or `columnName` must be undefined. */
export interface ExpectedErrorFields {
  rowIndex?: number;
  columnName?: string;
  /** A parameter name or value that the message must contain. Never the wording of a sentence. */
  mentions?: string;
}

function createErrorMatcher(code: ErrorCode, fields: ExpectedErrorFields | string): unknown {
  const {
    rowIndex,
    columnName,
    mentions = "",
  }: ExpectedErrorFields = typeof fields === "string" ? { mentions: fields } : fields;
  const message = expect.stringContaining(mentions);
  return expect.objectContaining({ name: ShrinkfitError.name, code, rowIndex, columnName, message });
}

/** Asserts that `action` throws a ShrinkfitError with `code` and `fields`. A string is short for `{ mentions }`. */
export function expectShrinkfitError(
  action: () => unknown,
  code: ErrorCode,
  fields: ExpectedErrorFields | string = {},
): void {
  expect(action).toThrow(createErrorMatcher(code, fields));
}

/** Asserts that `promise` rejects with a ShrinkfitError, as {@link expectShrinkfitError} does for a function. */
export async function expectShrinkfitRejection(
  promise: Promise<unknown>,
  code: ErrorCode,
  fields: ExpectedErrorFields | string = {},
): Promise<void> {
  await expect(promise).rejects.toEqual(createErrorMatcher(code, fields));
}
