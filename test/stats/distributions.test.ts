import { describe, expect, it } from "vitest";
import {
  chiSquaredDistribution,
  fDistribution,
  normalDistribution,
  tDistribution,
} from "../../src/stats/distributions.ts";
import { expectRelativelyClose, expectShrinkfitError } from "../support/assertions.ts";
import cases from "./fixtures/distributions.json";

const distributionFactories = {
  normal: normalDistribution,
  t: tDistribution,
  f: fDistribution,
  chiSquared: chiSquaredDistribution,
};

describe("distributions", () => {
  it.each(cases)("agree with R: $name $degrees", ({ name, degrees, x, lower, upper }) => {
    const distribution = distributionFactories[name](...degrees);
    for (const [index, point] of x.entries()) {
      expectRelativelyClose([distribution.lowerTail(point)], [lower[index]], 1e-11);
      expectRelativelyClose([distribution.upperTail(point)], [upper[index]], 1e-11);
      const actualQuantile =
        lower[index] < 0.5 ? distribution.quantile(lower[index]) : distribution.upperQuantile(upper[index]);
      expectRelativelyClose([actualQuantile], [point], 1e-11);
    }
  });

  it("keep relative precision for a tiny p-value", () => {
    // R: 2 * pt(40, 500, lower.tail = FALSE)
    expectRelativelyClose([2 * tDistribution(500).upperTail(40)], [6.29064291825796e-158], 1e-12);
  });

  it("handle boundary values and NaN", () => {
    for (const distribution of [normalDistribution(), tDistribution(3)]) {
      expect([0, 0.5, 1, Number.NaN].map(distribution.quantile)).toEqual([-Infinity, 0, Infinity, Number.NaN]);
      expect([-Infinity, 0, Infinity, Number.NaN].map(distribution.lowerTail)).toEqual([0, 0.5, 1, Number.NaN]);
    }
    for (const distribution of [chiSquaredDistribution(3), fDistribution(2, 5)]) {
      expect([0, 1, Number.NaN].map(distribution.quantile)).toEqual([0, Infinity, Number.NaN]);
      expect([-1, 0, Infinity, Number.NaN].map(distribution.upperTail)).toEqual([1, 1, 0, Number.NaN]);
    }
  });

  it("reject out-of-range arguments", () => {
    expectShrinkfitError(() => tDistribution(0), "INVALID_INPUT", "degreesOfFreedom");
    expectShrinkfitError(() => normalDistribution().quantile(1.2), "INVALID_INPUT", "1.2");
  });
});
