// The contract for `onProgress` returning false.
import { expect, it } from "vitest";
import { loadModel, type Model, type ProgressCallback } from "../../src/index.ts";

/** Defines the interruption tests for `fit`, which fits the same data on every call. */
export function defineInterruptionTests(fit: (options: { onProgress?: ProgressCallback }) => Model): void {
  const getInterruptionWarnings = ({ warnings }: Model): string[] =>
    warnings.filter((warning) => warning.startsWith("onProgress returned false"));

  it("sets isInterrupted and warns when onProgress stops it early, also after loading", () => {
    let [stepCount, callCount] = [0, 0];
    const completeModel = fit({ onProgress: () => void stepCount++ });
    expect(completeModel.isInterrupted).toBe(false);
    expect(getInterruptionWarnings(completeModel)).toEqual([]);

    const stoppedModel = fit({ onProgress: () => ++callCount < 0 });
    expect(callCount).toBe(Math.min(1, stepCount));
    for (const model of [stoppedModel, loadModel(JSON.stringify(stoppedModel)) as Model]) {
      expect(model.isInterrupted).toBe(stepCount > 1);
      expect(getInterruptionWarnings(model)).toHaveLength(stepCount > 1 ? 1 : 0);
      for (const warning of getInterruptionWarnings(model)) expect(String(model)).toContain(warning);
    }
  });

  it("loads a model saved without isInterrupted as uninterrupted", () => {
    const saved = JSON.stringify(fit({}), (key, value) => (key === "isInterrupted" ? undefined : value));
    expect((loadModel(saved) as Model).isInterrupted).toBe(false);
  });
}
