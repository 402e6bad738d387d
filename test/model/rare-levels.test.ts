import { describe, expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { restoreHashedLevels } from "../../src/table/rare-levels.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

const { loadModel, pipeline, fitRidge, fitSgdClassifier } = shrinkfit;
const { uniform } = createGenerator(1);
/** 5 addresses of 10 rows, 50 of 9 rows, and 100 of 1 row. */
const addresses = [
  ...Array.from({ length: 50 }, (_, row) => `frequent${row % 5}@example.com`),
  ...Array.from({ length: 450 }, (_, row) => `rare${row % 50}@example.com`),
  ...Array.from({ length: 100 }, (_, row) => `rare-unique${row}@example.com`),
];
const records = addresses.map((email, row) => ({ email, plan: row === 0 ? "trial" : "paid", age: uniform() }));
const y = records.map((_, row) => Number(uniform() < (row % 2 ? 0.1 : 0.9)));
const predict = (model, x) => (model.classes ? model.predictProbability(x) : model.predict(x));

describe.each([
  ["boosting", (x) => shrinkfit.fitGbdtClassifier(x, y, { rounds: 10 })],
  ["forest", (x) => shrinkfit.fitRandomForestClassifier(x, y, { trees: 5 })],
  ["ridge", (x) => fitRidge(x, y, { lambda: 0.1 })],
  ["SGD", (x) => fitSgdClassifier(x, y, { epochs: 3 })],
  [
    "SGD continued from a chunk of few levels",
    (x) => fitSgdClassifier(x, y, { epochs: 3, continueFrom: fitSgdClassifier(x.slice(0, 50), y.slice(0, 50)) }),
  ],
  ["targetEncoder", (x) => pipeline([shrinkfit.targetEncoder()], fitRidge)(x, y, { lambda: 0.1 })],
  ["rateLevelEncoder", (x) => pipeline([shrinkfit.rateLevelEncoder()], fitRidge)(x, y, { lambda: 0.1 })],
  ["ordinalEncoder", (x) => pipeline([shrinkfit.ordinalEncoder()], fitRidge)(x, y, { lambda: 0.1 })],
])("a saved model: %s", (_, fit) => {
  it("has no text of a rare level, and predicts the same after loading", () => {
    const model = fit(records);
    const json = JSON.stringify(model);
    expect(json).not.toMatch(/rare[^"]*@/);
    for (const level of ["frequent4@example.com", "trial"]) expect(json).toContain(level);
    const loadedModel = loadModel(json);
    expect(predict(loadedModel, records)).toEqual(predict(model, records));
    expect(predict(loadedModel, [records[77]])).toEqual(predict(model, [records[77]]));
    expect(JSON.stringify(loadedModel)).toBe(json);
  });
});

it("matches hashed levels to a column that was read as numbers", () => {
  const ids = addresses.map((address) => 1000 + addresses.indexOf(address));
  const table = shrinkfit.parseCsv(["id", ...ids].join("\n"), { types: { id: "text" } });
  const model = fitRidge(table, y, { lambda: 0.1 });
  expect(loadModel(JSON.stringify(model)).predict({ id: ids })).toEqual(model.predict(table));
});

it("restores hashed levels from the training values, and rejects incomplete ones", () => {
  const savedLevels = shrinkfit.fitGbdtClassifier(records, y, { rounds: 1 }).toJSON().ensemble.schema.levels[0];
  expect(restoreHashedLevels("export", "email", savedLevels, addresses)).toEqual([...new Set(addresses)].sort());
  expectShrinkfitError(
    () => restoreHashedLevels("export", "email", savedLevels, addresses.slice(0, -2)),
    "INVALID_OPTION",
    {
      columnName: "email",
      mentions: "2 rare levels",
    },
  );
});
