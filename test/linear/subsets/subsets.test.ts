import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { accumulateMoments, bestSubsets, fitLinearRegression } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import reference from "../fixtures/reference.json";

const { x, y, weights, folds } = reference;

function generateNoiseData(rowCount: number, columnCount: number, seed: number) {
  const { normal } = createGenerator(seed);
  const matrix = Array.from({ length: rowCount }, normal).map((commonFactor) =>
    Array.from({ length: columnCount }, () => commonFactor + normal()),
  );
  return { matrix, target: matrix.map(normal) };
}

function computeMinRssBySize(matrix: number[][], target: number[], maxSize: number): number[] {
  const minRssBySize = Array(maxSize).fill(Infinity);
  function extendSubset(columns: number[]): void {
    for (
      let nextColumn = (columns.at(-1) ?? -1) + 1;
      nextColumn < matrix[0].length && columns.length < maxSize;
      nextColumn++
    ) {
      const subset = [...columns, nextColumn];
      const { anova } = fitLinearRegression(
        matrix.map((row) => subset.map((column) => row[column])),
        target,
      );
      minRssBySize[columns.length] = Math.min(minRssBySize[columns.length], anova.residual.sumOfSquares);
      extendSubset(subset);
    }
  }
  extendSubset([]);
  return minRssBySize;
}

describe("bestSubsets", () => {
  it.each(["exhaustive", "forward", "backward"] as const)(
    "agrees with leaps, from rows and from moments: %s",
    (method) => {
      const { columns, ...statistics } = reference.subsets[method];
      for (const model of [
        bestSubsets(x, y, { weights, method }),
        bestSubsets(accumulateMoments(x, y, { weights }), { method }),
      ]) {
        expect(model.bySize.map((subset) => subset.columns)).toEqual(columns);
        for (const [name, values] of Object.entries(statistics))
          expectClose(
            model.bySize.map((subset) => subset[name]),
            values,
            1e-10,
          );
        expect(model.columns).toEqual(columns[statistics.bic.indexOf(Math.min(...statistics.bic))]);
        const rss = model.predict(x).reduce((sum, value, row) => sum + weights[row] * (value - y[row]) ** 2, 0);
        expectClose([rss], [statistics.rss[model.size - 1]], 1e-10);
      }
    },
  );

  it("repeats the search in each fold", () => {
    expectClose(bestSubsets(x, y, { folds }).cv.mean, reference.subsetErrors, 1e-10);
    expectClose(
      bestSubsets(accumulateMoments(x, y, { folds }), { criterion: "crossValidation" }).cv.mean,
      reference.subsetErrors,
      1e-10,
    );
  });

  it("matches brute-force enumeration with aliased columns, few rows or maxSize", async () => {
    const cases = fc.tuple(fc.nat(), fc.constantFrom(8, 40), fc.constantFrom(1, 2, 3, 10), fc.boolean());
    const property = fc.property(cases, ([seed, rowCount, maxSize, isAliased]) => {
      const { matrix, target } = generateNoiseData(rowCount, 10, seed);
      for (const row of isAliased ? matrix : []) [row[2], row[9]] = [7, row[0] - row[1]];
      const actualRss = bestSubsets(matrix, target, { maxSize, criterion: "aic" }).bySize.map((subset) => subset.rss);
      expect(actualRss).toHaveLength(Math.min(maxSize, rowCount - 2, isAliased ? 8 : 10));
      expectClose(actualRss, computeMinRssBySize(matrix, target, actualRss.length), 1e-9);
    });
    await fc.assert(property, { numRuns: 14 });
  });

  it("selects the size that optimizes criterion", () => {
    const { matrix, target } = generateNoiseData(200, 12, 1);
    const signs = { aic: 1, bic: 1, cp: 1, adjustedRSquared: -1 };
    const sizes = Object.entries(signs).map(([criterion, sign]) => {
      const { size, bySize } = bestSubsets(matrix, target, { criterion });
      const scores = bySize.map((subset) => sign * subset[criterion]);
      expect(size).toBe(1 + scores.indexOf(Math.min(...scores)));
      return size;
    });
    expect(new Set(sizes).size).toBeGreaterThan(1);
  });

  it("selects the smallest exact fit, even if it is an aliased column", () => {
    const total = x.a.map((value, row) => value + x.b[row]);
    expect(bestSubsets({ a: x.a, b: x.b, c: x.c, total }, total).columns).toEqual([3]);
  });

  it("does not overfit noise by default when columns outnumber rows", () => {
    const { matrix, target } = generateNoiseData(40, 200, 1);
    const model = bestSubsets(matrix, target, { method: "forward" });
    expect(model.criterion).toBe("crossValidation");
    expect(model.size).toBeLessThan(5);
  });

  it("rejects an oversized search, and suggests the stepwise methods", () => {
    const { matrix, target } = generateNoiseData(100, 60, 1);
    expectShrinkfitError(() => bestSubsets(matrix, target), "TOO_LARGE", '"forward"');
    expectShrinkfitError(
      () => bestSubsets(matrix.slice(70), target.slice(70), { method: "backward" }),
      "TOO_FEW_ROWS",
      '"forward"',
    );
    expect(bestSubsets(matrix, target, { maxSize: 3 }).bySize).toHaveLength(3);
  });
});
