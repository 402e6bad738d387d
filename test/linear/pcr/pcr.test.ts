import { describe, expect, it } from "vitest";
import { accumulateMoments, fitLinearRegression, fitPcr } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import reference from "../fixtures/reference.json";

const { x, y, weights, folds, wide: wideMatrix } = reference;

describe("fitPcr", () => {
  const cases = { tall: [x, y, folds], wide: [wideMatrix, y.slice(0, 15), folds.slice(0, 15)] } as const;

  it.each(Object.entries(reference.pcr))("agrees with pls, from rows and from moments: %s", (name, expected) => {
    const [features, target, foldIds] = cases[name];
    const moments = accumulateMoments(features, target, { folds: foldIds });
    const maxComponents = expected.cv.length;
    for (const model of [
      fitPcr(features, target, { folds: foldIds, maxComponents }),
      fitPcr(moments, { maxComponents }),
    ]) {
      expectClose(model.cv.mean.subarray(1), expected.cv, 1e-9);
      expectClose([...model.varianceExplained.x, ...model.varianceExplained.y], [...expected.x, ...expected.y], 1e-10);
      expect(model.cv.mean[model.components]).toBe(Math.min(...model.cv.mean));
    }
    for (const model of [fitPcr(features, target, { components: 3 }), fitPcr(moments, { components: 3 })]) {
      expectClose(model.coefficients, expected.coefficients, 1e-10);
      expectClose(model.predict(features), expected.fitted, 1e-10);
    }
  });

  it("agrees with pls without standardizing", () => {
    expectClose(fitPcr(x, y, { components: 3, standardize: false }).coefficients, reference.unscaledPcr, 1e-10);
  });

  it("equals least squares with all components, and rejects components above the rank", () => {
    const columns = { ...x, duplicate: x.a, one: y.map(() => 1) };
    const model = fitPcr(columns, y, { components: 7, weights });
    expectClose(model.predict(columns), fitLinearRegression(x, y, { weights }).predict(x), 1e-10);
    expect(model.warnings.join()).toMatch(/"one"/);
    expectShrinkfitError(() => fitPcr(columns, y, { components: 8 }), "INVALID_OPTION", "components");
  });

  it("selects the fewest components within one standard error", () => {
    const { components, cv } = fitPcr(x, y, { select: "1se" });
    const minIndex = cv.mean.indexOf(Math.min(...cv.mean));
    expect(components).toBe(cv.mean.findIndex((error) => error <= cv.mean[minIndex] + cv.standardError[minIndex]));
  });

  it("stops when onProgress returns false, and requires per-fold moments", () => {
    expect(fitPcr(x, y, { onProgress: ({ completed }) => completed < 3 }).warnings.join()).toContain("after 3 of");
    expectShrinkfitError(() => fitPcr(accumulateMoments(x, y)), "INVALID_INPUT", "folds");
  });
});
