// Properties that every estimator must satisfy. A family's contract.test.ts calls describeContract per estimator.
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createSampleData, predictOutputs } from "../../src/contract/sample-data.ts";
import { type ContractOptions, createContractTests } from "../../src/entries/authoring.ts";
import { loadModel, ShrinkfitError } from "../../src/index.ts";
import { type DegenerateOutcomes, testDegenerateData } from "./degenerate-data.ts";
import { defineInterruptionTests } from "./interruption.ts";
import { defineRowTests } from "./rows.ts";

export interface Contract extends ContractOptions {
  /** The estimator, called with (x, y, options). */
  fit: (x, y, options?) => { predict; toJSON; featureNames; warnings; predictDistribution? };
  /** For each option, a value that changes the predictions, or the output in `optionOutputs`. */
  effectiveOptions?: Record<string, unknown>;
  /** For an option that need not change the predictions: returns the output that it is documented to change. */
  optionOutputs?: Record<string, (model) => ArrayLike<number>>;
  /** The outcomes on degenerate data that differ from the defaults in degenerate-data.ts. */
  degenerateOutcomes?: DegenerateOutcomes;
}

const seeds = await fc.sample(fc.nat(), 3);

export function describeContract(name: string, contract: Contract): void {
  const { target, tolerance = 1e-6, convex } = contract;
  const { options, supportsMissingValues, isAffineInvariant } = contract;
  const commonOptions = { target, tolerance, convex, options, supportsMissingValues, isAffineInvariant };
  const fit = (x, y, options?) => contract.fit(x, y, { ...contract.options, ...options });
  const fitWithConvexOptions = (x, y, options?) => fit(x, y, { ...convex, ...options });

  describe(`the contract of ${name}`, () => {
    defineInterruptionTests((options) => {
      const { x, y } = createSampleData(target, 6);
      return fit(x, y, options);
    });

    defineRowTests(fit, target, convex && { fit: fitWithConvexOptions, tolerance });

    for (const { name, run } of createContractTests(contract.fit, { ...commonOptions, seeds })) it(name, run);

    testDegenerateData(
      (x, y) => contract.fit(x, y, target === "numbers" ? undefined : contract.options),
      target,
      contract.degenerateOutcomes,
    );

    it("throws only ShrinkfitError for a corrupted saved model", async () => {
      const { x, y } = createSampleData(target, 4, 40);
      const json = JSON.stringify(fit(x, y));
      const invalidValues = fc.constantFrom(null, -1, 1e9, 0.5, "text", [], {}, [[]], undefined);
      const property = fc.property(
        fc.array(fc.nat(), { minLength: 1, maxLength: 5 }),
        invalidValues,
        (keyIndices, value) => {
          const savedModel = JSON.parse(json);
          let [parent, key] = [savedModel, ""];
          for (const keyIndex of keyIndices) {
            const child = key ? parent[key] : parent;
            if (typeof child !== "object" || child === null || Object.keys(child).length === 0) break;
            [parent, key] = [child, Object.keys(child)[keyIndex % Object.keys(child).length]];
          }
          parent[key] = value;
          try {
            expect(loadModel(JSON.stringify(savedModel)).predict(x)).toHaveLength(x.length);
          } catch (error) {
            expect(error).toBeInstanceOf(ShrinkfitError);
          }
        },
      );
      await fc.assert(property, { numRuns: 150 });
    });

    for (const [option, value] of Object.entries(contract.effectiveOptions ?? {})) {
      it(`changes the output when ${option} is set`, () => {
        const { x, y } = createSampleData(target, 5, 300);
        const getOutput = contract.optionOutputs?.[option] ?? ((model) => predictOutputs(model, x));
        const [baseline, changed] = [getOutput(fit(x, y)), getOutput(fit(x, y, { [option]: value }))];
        const differences = Array.from(baseline, (output, index) => Math.abs(output - changed[index]));
        // The threshold is above rounding error and the solvers' default tolerance.
        expect(Math.max(...differences.slice(0, changed.length))).toBeGreaterThan(1e-4);
      });
    }
  });
}
