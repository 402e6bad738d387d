import { expect, it } from "vitest";
import { maximizeScalar } from "../../src/optimize/brent.ts";
import { expectClose } from "../support/assertions.ts";

it("finds interior and boundary maxima in few evaluations", () => {
  let callCount = 0;
  const evaluateObjective = (x) => {
    callCount++;
    return 2 * x - Math.exp(x);
  };
  expectClose([maximizeScalar(evaluateObjective, -5, 5)], [Math.LN2], 1e-7);
  expect(callCount).toBeLessThan(20);
  expectClose([maximizeScalar((x) => x, -5, 5), maximizeScalar((x) => -Math.abs(x - 1), -5, 5)], [5, 1], 1e-7);
  expectClose([maximizeScalar((x) => Math.log(1 - x) + x, -5, 5)], [0], 1e-7);
});
