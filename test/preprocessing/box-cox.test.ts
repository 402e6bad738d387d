import * as fc from "fast-check";
import { it } from "vitest";
import { boxCoxTransform, computeCenteredLogs, inverseBoxCox } from "../../src/preprocessing/box-cox.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";

it("matches the closed forms, and is continuous at lambda 0", () => {
  expectClose(boxCoxTransform([1, 4, 9], 0.5), [0, 2, 4], 1e-15);
  expectClose(boxCoxTransform([0.5, 4], -1), [-1, 0.75], 1e-15);
  for (const lambda of [0, 1e-320, -1e-17]) expectClose(boxCoxTransform([Math.E, 1], lambda), [1, 0], 1e-15);
});

it("throws on loss of precision, and keeps the values distinct with a reference", () => {
  const values = [2e7, 2.1e7, 2.2e7];
  expectShrinkfitError(() => boxCoxTransform(values, -5), "NUMERICAL_FAILURE", { rowIndex: 0, mentions: "reference" });
  const { reference } = computeCenteredLogs(Float64Array.from(values));
  expectClose([reference], [Math.cbrt(2e7 * 2.1e7 * 2.2e7)], 1e-14);
  expectClose(inverseBoxCox(boxCoxTransform(values, -5, { reference }), -5, { reference }), values, 1e-14);
});

it("round-trips through inverseBoxCox", async () => {
  const valueArbitrary = fc.double({ min: 0.01, max: 100, noNaN: true });
  await fc.assert(
    fc.property(valueArbitrary, fc.double({ min: -2, max: 2, noNaN: true }), (original, lambda) =>
      expectClose(inverseBoxCox(boxCoxTransform([original], lambda), lambda), [original], 1e-11),
    ),
  );
});

it("rejects values outside the domain, and reports the row index", () => {
  expectShrinkfitError(() => boxCoxTransform([1, 0], 1), "INVALID_INPUT", { rowIndex: 1 });
  expectShrinkfitError(() => boxCoxTransform([1e200], 2), "NUMERICAL_FAILURE", { rowIndex: 0, mentions: "1e+200" });
  expectShrinkfitError(() => inverseBoxCox([0, 2], -1), "INVALID_INPUT", { rowIndex: 1 });
});
