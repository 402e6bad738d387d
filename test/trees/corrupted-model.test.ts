import * as fc from "fast-check";
import { expect, it } from "vitest";
import {
  exportLightGbm,
  fitDecisionTreeRegressor,
  fitGbdtClassifier,
  fitRandomForestClassifier,
  loadModel,
  ShrinkfitError,
} from "../../src/index.ts";
import { createGenerator } from "../support/random.ts";

const { uniform, normal } = createGenerator(1);
const x = Array.from({ length: 800 }, (_, row) => ({
  number: row % 9 === 0 ? null : normal(),
  lowCardinality: "abc"[row % 3],
  highCardinality: `level ${row % 40}`,
  code: Math.floor(5 * uniform()),
}));
const y = x.map(({ number, code }, row) => (Number(number > 0) + Number(code === 2) + (row % 2) + (row % 3)) % 3);
const options = { maxDepth: 3, categorical: ["code"] };

/** Lists every nested property of a saved model as a [parent, key] pair. */
function listProperties(value: object): [object, string][] {
  return Object.entries(value).flatMap(([key, child]) => [
    [value, key] as [object, string],
    ...(typeof child === "object" && child !== null ? listProperties(child) : []),
  ]);
}

it.each([
  ["a forest", () => fitRandomForestClassifier(x, y, { ...options, trees: 3, smoothing: 1 })],
  ["a decision tree", () => fitDecisionTreeRegressor(x, y, options)],
  ["boosted trees", () => fitGbdtClassifier(x, y, { ...options, rounds: 1 })],
])("loadModel throws ShrinkfitError or returns a usable model for any corruption of %s", async (_name, fitModel) => {
  const json = JSON.stringify(fitModel());
  const invalidValue = fc.constantFrom(
    null,
    -1,
    -7,
    0,
    1,
    2,
    3,
    40,
    0.5,
    2 ** 31 - 1,
    -(2 ** 31),
    1e308,
    "NaN",
    "Infinity",
    [],
    {},
  );
  const corruptionProperty = fc.property(
    fc.array(fc.tuple(fc.noBias(fc.nat()), invalidValue), { minLength: 1, maxLength: 2 }),
    (mutations) => {
      const savedModel = JSON.parse(json);
      const properties = listProperties(savedModel);
      for (const [index, value] of mutations) {
        const [parent, key] = properties[index % properties.length];
        parent[key] = value;
      }
      try {
        const model = loadModel(JSON.stringify(savedModel)) as ReturnType<typeof fitGbdtClassifier<number>>;
        // The batch uses the kernel, which has no bounds checks; the single row uses the JavaScript traversal.
        expect(model.predict(x)[0]).toBe(model.predict([x[0]])[0]);
        expect(model.contributions(x.slice(0, 3), model.classes?.[0]).rows).toBe(3);
        expect(String(model)).toContain("leaves");
        exportLightGbm(model);
      } catch (error) {
        expect(error).toBeInstanceOf(ShrinkfitError);
      }
    },
  );
  await fc.assert(corruptionProperty, { numRuns: 500 });
});
