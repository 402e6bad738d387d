import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { plotCoefficientPath } from "../../../src/entries/plot.ts";
import { accumulateMoments, fitLasso, fitLinearRegression, larsPath, loadModel, readCsv } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import { getRealDataPath, hasRealData } from "../../support/real-data.ts";
import lars from "./fixtures/lars.json" with { type: "json" };

const { tall, wide } = lars.data;
const encodeActions = ({ steps }) => steps.map(({ feature, action }) => (action === "enter" ? 1 : -1) * (feature + 1));
const computeMean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

describe("against R's lars", () => {
  it.each([
    ["tall", tall, {}, 0.5],
    ["wide", wide, {}, 0.5],
    ["leastAngle", tall, { method: "leastAngle" }, 0.5],
    ["unscaled", tall, { standardize: false }, 1],
  ] as const)("matches the %s path", (name, { x, y }, options, exponent) => {
    const path = larsPath(x, y, options);
    expect(encodeActions(path)).toEqual(lars[name].actions);
    expectClose(
      path.lambdas.map((lambda) => lambda * y.length ** exponent),
      lars[name].lambdas,
      1e-9,
    );
    expectClose(path.coefficients.data, lars[name].coefficients, 1e-9);
    expectClose(path.devianceExplained, lars[name].explained, 1e-9);
  });

  it("has fixtures in which features leave the active set", () => {
    for (const { actions } of [lars.tall, lars.wide]) expect(Math.min(...actions)).toBeLessThan(0);
  });
});

it("matches fitLasso between knots, and ends at the least-squares solution", () => {
  const { x, y } = tall;
  const options = { weights: y.map((_, row) => row % 4), offset: y.map((_, row) => row / 5) };
  const path = larsPath(x, y, options);
  for (const lambda of [2, 0.3, 0.01].map((fraction) => fraction * path.lambdas[0])) {
    const [larsModel, lassoModel] = [path.modelAt(lambda), fitLasso(x, y, { ...options, lambda, tolerance: 1e-11 })];
    const flattenModel = (model) => [model.intercept, model.devianceExplained, ...model.coefficients];
    expectClose(flattenModel(larsModel), flattenModel(lassoModel), 1e-7);
  }
  const finalModel = loadModel(JSON.stringify(path.model(path.steps.length)));
  const { offset } = options;
  expectClose(
    finalModel.predict(x, { offset }) as Float64Array,
    fitLinearRegression(x, y, options).predict(x, { offset }),
    1e-10,
  );
});

it("satisfies the lasso KKT conditions at every knot, with ties, duplicate and constant columns", () =>
  fc.assert(
    fc.property(
      fc.nat(),
      fc.integer({ min: 1, max: 12 }),
      fc.integer({ min: 1, max: 14 }),
      (seed, rowCount, columnCount) => {
        const { uniform } = createGenerator(seed);
        const sampleIntegers = (levelCount: number) =>
          Array.from({ length: rowCount }, () => Math.floor(levelCount * uniform()));
        const [columns, y] = [Array.from({ length: columnCount }, () => sampleIntegers(2)), sampleIntegers(3)];
        const x = y.map((_, row) => columns.map((column) => column[row]));
        const path = larsPath(x, y);
        expect([path.lambdas.at(-1), path.warnings]).toEqual([0, []]);
        for (const [index, lambda] of path.lambdas.entries()) {
          const model = path.model(index);
          const residuals = model.predict(x).map((fittedValue, row) => y[row] - fittedValue);
          for (const [feature, column] of columns.entries()) {
            const standardDeviation = Math.sqrt(computeMean(column) * (1 - computeMean(column)));
            const negativeGradient = computeMean(column.map((value, row) => value * residuals[row]));
            const coefficient = model.coefficients[feature];
            expect(Math.abs(negativeGradient)).toBeLessThan(lambda * standardDeviation + 1e-9);
            if (Math.abs(coefficient) > 1e-9)
              expectClose([negativeGradient], [Math.sign(coefficient) * lambda * standardDeviation], 1e-9);
          }
        }
      },
    ),
    { numRuns: 300 },
  ));

it("accepts categorical columns and moments", () => {
  const x = { size: tall.x.map((row) => row[0]), kind: tall.y.map((_, row) => "abc"[row % 3]) };
  const path = larsPath(x, tall.y);
  expect(path.featureNames).toEqual(["size", "kind=a", "kind=b", "kind=c"]);
  expectClose(path.modelAt(0).predict(x), fitLinearRegression(x, tall.y).predict(x), 1e-10);
  expectClose(larsPath(accumulateMoments(x, tall.y)).lambdas, path.lambdas, 1e-9);
});

it("is bitwise identical for any thread count", () => {
  const { normal } = createGenerator(1);
  const x = Array.from({ length: 40 }, () => Float64Array.from({ length: 8000 }, normal));
  const y = x.map((row) => row[0] + normal());
  expect(larsPath(x, y, { threads: 3 }).lambdas).toEqual(larsPath(x, y, { threads: 1 }).lambdas);
});

it("stops at maxSteps or when onProgress returns false, and throws for a model past the last knot", () => {
  const fullPath = larsPath(tall.x, tall.y);
  for (const options of [{ maxSteps: 3 }, { onProgress: ({ completed }) => completed < 3 }]) {
    const path = larsPath(tall.x, tall.y, options);
    expect([path.steps, path.lambdas, path.isInterrupted, path.warnings.length]).toEqual([
      fullPath.steps.slice(0, 3),
      fullPath.lambdas.slice(0, 4),
      ...("onProgress" in options ? [true, 1] : [false, 0]),
    ]);
    expectShrinkfitError(() => path.modelAt(0), "INVALID_INPUT", "lambda");
    expectShrinkfitError(() => path.model(4), "INVALID_INPUT", "index");
  }
});

it("formats as text and plots", () => {
  const path = larsPath(tall.x, tall.y);
  expect(String(path)).toMatch(/enters +x\d[\s\S]*leaves[\s\S]*ends at lambda 0, with 9 features/);
  expect(JSON.stringify(plotCoefficientPath(path))).toMatch(/9 of 9 coefficients leave zero/);
});

it.runIf(hasRealData)("adds the diabetes variables in the published order", async () => {
  const diabetes = await readCsv(getRealDataPath("papers/diabetes.data"));
  expect(encodeActions(larsPath(diabetes, diabetes.names[10]))).toEqual([3, 9, 4, 7, 2, 10, 5, 8, 6, 1, -7, 7]);
});
