import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import cases from "./fixtures/python-models.json";
import { computePredictions, createExportableModels, verifyImportCase } from "./python-cases.ts";

const { exportLightGbm, GbdtRegressor, importLightGbm, importXgboost, ShrinkfitError } = shrinkfit;
const [lightGbmCase, xgboostCase] = ["LightGBM", "XGBoost"].map((sourceLibrary) =>
  cases.find((testCase) => testCase.sourceLibrary === sourceLibrary),
);

function mutateXgboostModel(mutateModel: (learner, file) => void): string {
  const file = JSON.parse(xgboostCase.model);
  mutateModel(file.learner, file);
  return JSON.stringify(file);
}

/** A corrupted file must either throw a ShrinkfitError or give a model that predicts. */
function expectPredictionOrShrinkfitError(importModel: () => { predict }, rows): void {
  try {
    expect(importModel().predict(rows)).toHaveLength(rows.length);
  } catch (error) {
    expect(error).toBeInstanceOf(ShrinkfitError);
  }
}

it.each(cases)("matches $sourceLibrary with $name", (testCase) => {
  expect(verifyImportCase(shrinkfit, testCase)).toBeLessThan(1e-6);
});

describe("importLightGbm", () => {
  const { model: text, rows, predictions } = lightGbmCase;

  it("parses a file with a byte order mark and CRLF line endings", () => {
    expectClose(computePredictions(importLightGbm(`\uFEFF${text.replaceAll("\n", "\r\n")}`), rows), predictions, 1e-12);
  });

  it("matches record keys to LightGBM's feature names", () => {
    const model = importLightGbm(text.replace(/feature_names=.*/, "feature_names=a b=c d é f"));
    const records = rows.map(([a, b, d, é, f]) => ({ f, é, d, "b=c": b, a }));
    expectClose(computePredictions(model, records), predictions, 1e-12);
  });

  it.each([
    ["a truncated file", text.slice(0, 900), "INVALID_MODEL", "truncated"],
    ["a missing tree", text.replace(/Tree=1.*end of/s, "end of"), "INVALID_MODEL", "tree_sizes"],
    ["a cycle", text.replace(/left_child=\S+/, "left_child=0"), "INVALID_MODEL", "tree 0"],
    ["a newer format", text.replace("version=v4", "version=v5"), "UNSUPPORTED", "v5"],
    ["linear trees", text.replace("is_linear=0", "is_linear=1"), "UNSUPPORTED", "linear_tree"],
    ["another objective", text.replace("objective=binary", "objective=multiclassova"), "UNSUPPORTED", "multiclassova"],
    ["too many features", text.replace("max_feature_idx=4", "max_feature_idx=2000000000"), "TOO_LARGE", "2000000001"],
    ["JSON", xgboostCase.model, "INVALID_MODEL", 'save_model("model.txt")'],
    ["bytes", new Uint8Array(9), "INVALID_MODEL", "array"],
  ])("rejects %s", (_name, input, code, mentions) => expectShrinkfitError(() => importLightGbm(input), code, mentions));

  it("predicts or throws ShrinkfitError when any one token is corrupted", async () => {
    const invalidTokens = fc.constantFrom(
      "",
      "-1",
      "0",
      "1",
      "7",
      "0.5",
      "1e9",
      "-2147483648",
      "nan",
      "inf",
      "x",
      "\n",
      "Tree",
    );
    const property = fc.property(fc.nat(), invalidTokens, (tokenIndex, replacement) => {
      const tokens = text.split(/([\s=])/);
      tokens[tokenIndex % tokens.length] = replacement;
      expectPredictionOrShrinkfitError(() => importLightGbm(tokens.join("")), rows);
    });
    await fc.assert(property, { numRuns: 1500 });
  });
});

describe("importXgboost", () => {
  const { model: text, rows, predictions } = xgboostCase;
  const getFirstTree = (learner) => learner.gradient_booster.model.trees[0];

  it("accepts parsed JSON, a byte order mark, and XGBoost's unquoted NaN", () => {
    const withNaN = mutateXgboostModel((learner) => {
      learner.feature_names = ["NaN", 'a "NaN', "-Infinity", "d", "e"];
      getFirstTree(learner).base_weights[0] = "bare";
    }).replace('"bare"', "NaN");
    for (const input of [JSON.parse(text), `\uFEFF${withNaN}`])
      expectClose(computePredictions(importXgboost(input), rows), predictions, 1e-6);
    expect(importXgboost(withNaN).featureNames.slice(0, 3)).toEqual(["NaN", 'a "NaN', "-Infinity"]);
  });

  it.each([
    ["a truncated file", text.slice(0, 900), "INVALID_MODEL", "truncated"],
    [
      "a cycle",
      mutateXgboostModel((learner) => getFirstTree(learner).left_children.fill(0, 1, 2)),
      "INVALID_MODEL",
      "cycle",
    ],
    ["a newer format", mutateXgboostModel((_, file) => file.version.fill(4)), "UNSUPPORTED", "4.4.4"],
    ["a linear booster", text.replace('"name":"gbtree"', '"name":"gblinear"'), "UNSUPPORTED", "gblinear"],
    ["another objective", text.replace("binary:logistic", "binary:hinge"), "UNSUPPORTED", "binary:hinge"],
    ["a dump", '[{ "nodeid": 0, "leaf": 1 }]', "INVALID_MODEL", 'save_model("model.json")'],
  ])("rejects %s", (_name, input, code, mentions) => expectShrinkfitError(() => importXgboost(input), code, mentions));

  it("predicts or throws ShrinkfitError when any one value is corrupted", async () => {
    const tokens = text.split(/((?<=[:,[])(?:"[^"]*"|[-\d.E]+|\[[^[\]{}]*\])(?=[,}\]]))/);
    const invalidTokens = fc.constantFrom(
      "null",
      "-1",
      "0",
      "3",
      "0.5",
      "2e9",
      "NaN",
      '"0"',
      '"-1"',
      '"1e9"',
      '"x"',
      "[]",
      "[0]",
      "{}",
    );
    const property = fc.property(fc.nat(), fc.nat(), invalidTokens, (tokenIndex, itemIndex, replacement) => {
      const index = 1 + 2 * (tokenIndex % (tokens.length >> 1));
      const items = tokens[index].slice(1, -1).split(",");
      const corruptedToken =
        items.length > 1 && itemIndex % 4 > 0 ? `[${items.with(itemIndex % items.length, replacement)}]` : replacement;
      expectPredictionOrShrinkfitError(() => importXgboost(tokens.with(index, corruptedToken).join("")), rows);
    });
    await fc.assert(property, { numRuns: 1500 });
  });
});

describe("exportLightGbm", () => {
  it.each([1, 2, 3])("preserves predictions for every split type (seed %i)", (seed) => {
    for (const { model, records, rows } of createExportableModels(shrinkfit, seed))
      expectClose(
        computePredictions(importLightGbm(exportLightGbm(model), { categories: "codes" }), rows),
        computePredictions(model, records),
        1e-12,
      );
  });

  it("rejects non-integer categories, offsets and non-boosted models", () => {
    const [{ model }] = createExportableModels(shrinkfit, 1);
    const { state } = model;
    const codedColumns = [{ column: 4, values: Float64Array.of(0.5, 1.5, 2.5, 3.5) }];
    const withFractions = new GbdtRegressor({ ...state, ensemble: { ...state.ensemble, codedColumns } });
    expectShrinkfitError(() => exportLightGbm(withFractions), "UNSUPPORTED", { columnName: "coded" });
    expectShrinkfitError(() => exportLightGbm(new GbdtRegressor({ ...state, offset: true })), "UNSUPPORTED", "offset");
    expectShrinkfitError(() => exportLightGbm({}), "UNSUPPORTED", "fitGbdtClassifier");
  });
});
