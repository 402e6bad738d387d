import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { decodeArray, encodeArray } from "../../src/model/array-codec.ts";
import { serializeModel } from "../../src/model/serialization.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createSampleFits, createSampleRows } from "../support/sample-fits.ts";

const { loadModel, saveModel } = shrinkfit;
const rows = createSampleRows(120);
const sampleFits = createSampleFits(shrinkfit, rows.length);

describe("saveModel", () => {
  it.each(Object.keys(sampleFits))("holds the same data as the JSON of %s", (name) => {
    const model = sampleFits[name]();
    const loadedModel = loadModel(saveModel(model));
    expect(JSON.stringify(loadedModel)).toBe(JSON.stringify(model));
    expect(loadedModel.predict(rows)).toEqual(model.predict(rows));
  });

  it("loads from an unaligned Buffer or an ArrayBuffer, and retains neither", () => {
    const model = sampleFits["forest regressor"]();
    const bytes = saveModel(model);
    const buffer = Buffer.concat([Buffer.alloc(3), bytes]).subarray(3);
    const loadedModels = [shrinkfit.loadForest(buffer), shrinkfit.loadForest(bytes.buffer)];
    buffer.fill(0);
    bytes.fill(0);
    for (const loadedModel of loadedModels) expect(loadedModel.predict(rows)).toEqual(model.predict(rows));
  });

  it("keeps column names and levels that are also property names", () => {
    const records = rows.map(({ a, y }, row) => ({ constructor: a, prototype: ["__proto__", "b"][row % 2], y }));
    const steps = [shrinkfit.imputer(), shrinkfit.oneHotEncoder()];
    const model = shrinkfit.pipeline(steps, shrinkfit.fitRidge)(records, "y");
    expect(loadModel(saveModel(model)).predict(records)).toEqual(model.predict(records));
  });

  it("stores no rare level as text", () => {
    const records = rows.map((record, row) => ({ ...record, email: `user${row}@example.com` }));
    const bytes = saveModel(shrinkfit.fitGbdtRegressor(records, "y", { rounds: 3 }));
    expect(Buffer.from(bytes).includes("@example.com")).toBe(false);
  });

  it("encodes every array without loss", async () => {
    const elements = [fc.double(), fc.float(), fc.integer(), fc.constantFrom(-32769, -129, -128, 127, 128, 32768, -0)];
    await fc.assert(
      fc.property(fc.oneof(...elements.map((element) => fc.array(element))), (values) => {
        expect(Array.from(decodeArray(encodeArray(Float64Array.from(values))))).toEqual(values);
      }),
    );
  });

  it("rejects truncated or altered bytes", async () => {
    const bytes = saveModel(sampleFits["boosted regressor"]());
    const indices = fc.oneof(fc.nat(12), fc.nat(bytes.length - 1));
    await fc.assert(
      fc.property(indices, fc.integer({ min: 1, max: 255 }), (index, mask) => {
        expectShrinkfitError(() => loadModel(bytes.subarray(0, index)), "INVALID_MODEL");
        expectShrinkfitError(() => loadModel(bytes.with(index, bytes[index] ^ mask)), "INVALID_MODEL");
      }),
      { numRuns: 500 },
    );
  });

  it("rejects an argument that is no model", () => {
    for (const value of [undefined, {}, shrinkfit.Table.fromRecords(rows)])
      expectShrinkfitError(() => saveModel(value as never), "INVALID_INPUT");
  });

  it("is named by the error for JSON that exceeds the string limit", () => {
    const state = { trees: Array(300).fill(new Float64Array(100_000).fill(Math.PI)) };
    expectShrinkfitError(() => serializeModel("large", 1, state), "TOO_LARGE", { mentions: "saveModel" });
  });
});

describe("non-finite saved values", () => {
  it.each(["lambda", "shift", "reference", "ceiling"])("are rejected in %s of transformTarget", (field) => {
    const savedModel = { ...sampleFits["transformed target"]().toJSON(), [field]: "NaN" };
    expectShrinkfitError(() => loadModel(savedModel), "INVALID_MODEL", { mentions: field });
  });

  const fitWithSteps = () =>
    shrinkfit.pipeline(
      [shrinkfit.imputer(), shrinkfit.powerTransformer(), shrinkfit.robustScaler(), shrinkfit.targetEncoder()],
      shrinkfit.fitRidge,
    )(rows, "y");
  const fits = { ...sampleFits, steps: fitWithSteps };
  it.each(Object.keys(fits))("are rejected in %s unless they leave predictions finite", (name) => {
    const savedModel = fits[name]().toJSON();
    const acceptedPaths: string[] = [];
    function visitFields(parent: object, path: string): void {
      for (const [key, value] of Object.entries(parent).slice(0, Array.isArray(parent) ? 4 : undefined)) {
        if (typeof value === "object" && value !== null) visitFields(value, `${path}.${key}`);
        if (typeof value !== "number") continue;
        parent[key] = "NaN";
        try {
          const model = loadModel<shrinkfit.Classifier>(savedModel);
          const outputs = model.predictDistribution?.(rows).data ?? model.predict(rows);
          if (!Array.from(outputs).every(Number.isFinite)) acceptedPaths.push(`${path}.${key}`);
        } catch (error) {
          if ((error as shrinkfit.ShrinkfitError).code !== "INVALID_MODEL") acceptedPaths.push(`${path}.${key}`);
        }
        parent[key] = value;
      }
    }
    visitFields(savedModel, "model");
    expect(acceptedPaths).toEqual([]);
  });
});
