import { describe, expect, it, vi } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { type FitTask, getFitStatus, reportProgress, runFit, runNestedFit } from "../../src/runtime/fit-runner.ts";
import { createGenerator } from "../support/random.ts";

describe("runFit", () => {
  function* countSteps(total: number): FitTask<object> {
    let completed = 0;
    while (completed < total) if (!(yield* reportProgress({ stage: "steps", completed: ++completed, total }))) break;
    return { completed, ...(yield* getFitStatus(["task warning"])) };
  }

  it.each([undefined, null, 0, "", true])("continues when onProgress returns %o", (returnValue) => {
    const result = runFit(countSteps(3), { onProgress: () => returnValue });
    expect(result).toEqual({ completed: 3, isInterrupted: false, warnings: ["task warning"] });
  });

  it("stops on false, and names the step in a warning", () => {
    expect(runFit(countSteps(5), { onProgress: ({ completed }) => completed < 2 })).toEqual({
      completed: 2,
      isInterrupted: true,
      warnings: [expect.stringContaining("after 2 of at most 5 steps"), "task warning"],
    });
  });

  it("does not flag a stop at the last step", () => {
    const result = runFit(countSteps(3), { onProgress: ({ completed }) => completed < 3 });
    expect(result).toEqual({ completed: 3, isInterrupted: false, warnings: ["task warning"] });
  });

  it("stops later stages without calling onProgress again", () => {
    function* runTwoStages(): FitTask<object> {
      yield* countSteps(1);
      return yield* countSteps(4);
    }
    const onProgress = vi.fn(() => false);
    expect(runFit(runTwoStages(), { onProgress })).toMatchObject({ completed: 1, isInterrupted: true });
    expect(onProgress).toHaveBeenCalledOnce();
  });

  it("disposes of the task's resources when a nested fit throws", () => {
    const dispose = vi.fn();
    function* runFailingFit(): FitTask<void> {
      using _resource = { [Symbol.dispose]: dispose };
      yield* runNestedFit(() => BigInt(0.5));
    }
    expect(() => runFit(runFailingFit())).toThrow(RangeError);
    expect(dispose).toHaveBeenCalledOnce();
  });
});

describe("interruption of paths, searches and wrappers", () => {
  const { normal } = createGenerator(1);
  const x = Array.from({ length: 80 }, () => [normal(), normal(), normal()]);
  const y = x.map(([first, second]) => 10 + first - second + normal());
  const { fitLasso, fitLinearRegression, fitRidge } = shrinkfit;
  const fits: Record<string, (options: object) => { isInterrupted: boolean; warnings: readonly string[] }> = {
    elasticNetPath: (options) => shrinkfit.elasticNetPath(x, y, options),
    larsPath: (options) => shrinkfit.larsPath(x, y, options),
    crossValidate: (options) => shrinkfit.crossValidate(fitLinearRegression, x, y, options),
    compareModels: (options) => shrinkfit.compareModels({ fitLinearRegression, fitRidge }, x, y, options),
    gridSearch: (options) => shrinkfit.gridSearch(fitRidge, { lambda: [1, 2] }, x, y, options),
    randomSearch: (options) => shrinkfit.randomSearch(fitRidge, { lambda: [1, 2] }, x, y, options),
    permutationImportance: (options) => shrinkfit.permutationImportance(fitLinearRegression(x, y), x, y, options),
    pipeline: (options) => shrinkfit.pipeline([shrinkfit.standardScaler()], fitLasso)(x, y, options),
    transformTarget: (options) => shrinkfit.transformTarget("log", fitLasso)(x, y, options),
    "crossValidate of an interrupted estimator": (options) =>
      shrinkfit.crossValidate((features, target) => fitLasso(features, target, options), x, y),
  };

  it.each(Object.keys(fits))("flags and prints the interruption of %s", (name) => {
    const interrupted = fits[name]({ onProgress: () => false });
    expect(interrupted.isInterrupted).toBe(true);
    expect(interrupted.warnings[0]).toContain("onProgress returned false after 1 of");
    expect(String(interrupted)).toContain(interrupted.warnings[0]);
    expect(fits[name]({ onProgress: () => {} })).toMatchObject({ isInterrupted: false, warnings: [] });
  });
});
