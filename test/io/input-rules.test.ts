import { describe, expect, it } from "vitest";
import { exportLightGbm, fitGbdtRegressor, importLightGbm, importXgboost, loadModel } from "../../src/index.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../support/assertions.ts";
import currentCases from "./fixtures/input-rules.json" with { type: "json" };
import xgboost1Case from "./fixtures/xgboost-1.json" with { type: "json" };
import { computePredictions } from "./python-cases.ts";

const cases = [...currentCases, xgboost1Case];
const findCase = (library: string, name: string) =>
  cases.find((testCase) => testCase.library === library && testCase.name === name);
const importCase = ({ library, model, options }, overrides = options) =>
  (library === "LightGBM" ? importLightGbm : importXgboost)(model, overrides);

it.each(cases)("matches $library with $name, for one row, a batch and a loaded model", (testCase) => {
  const { rows, predictions } = testCase;
  const model = importCase(testCase);
  const repeatList = (list) => Array(1000).fill(list).flat();
  expectRelativelyClose(computePredictions(model, repeatList(rows)), repeatList(predictions), 3e-6);
  const loadedModel = loadModel(JSON.stringify(model));
  expectRelativelyClose(
    rows.map((row) => computePredictions(loadedModel, [row])[0]),
    predictions,
    3e-6,
  );
});

describe("import options", () => {
  it.each(["LightGBM", "XGBoost"])('takes the codes of %s with categories: "codes"', (library) => {
    const testCase = findCase(library, "integers");
    const codeRows = testCase.rows.map(({ size, level }) => [size, 0, level && level - 1]);
    expectClose(importCase(testCase, { categories: "codes" }).predict(codeRows), testCase.predictions, 1e-6);
  });

  it.each(["ordered text", "other categorical_feature"])("requires categoryColumns for %s", (name) => {
    for (const options of [{}, { categoryColumns: ["level"] }])
      expectShrinkfitError(() => importCase(findCase("LightGBM", name), options), "INVALID_OPTION", "categoryColumns");
  });

  it("rejects rounds that the file does not have", () => {
    for (const rounds of ["best", 2])
      expectShrinkfitError(() => importCase(findCase("XGBoost", "text"), { rounds }), "INVALID_OPTION", "rounds");
  });

  it("rejects parsed JSON whose categories were rounded, and malformed or duplicate categories", () => {
    expectShrinkfitError(
      () => importXgboost(JSON.parse(findCase("XGBoost", "large integers").model)),
      "INVALID_MODEL",
      "cats",
    );
    for (const list of ["[1, 2", "[1, 2, 2]", "[1, 2, null]"])
      expectShrinkfitError(
        () => importLightGbm(findCase("LightGBM", "integers").model.replace("[1, 2, 3]", list)),
        "INVALID_MODEL",
      );
  });
});

describe("exportLightGbm", () => {
  it.each(["integers", "text", "ordered text"])("preserves the categories of an import with %s", (name) => {
    const testCase = findCase("LightGBM", name);
    expectClose(
      importLightGbm(exportLightGbm(importCase(testCase))).predict(testCase.rows),
      testCase.predictions,
      1e-12,
    );
  });

  it.each([
    ["LightGBM", "booleans"],
    ["LightGBM", "unsorted integers"],
    ["LightGBM", "large integers"],
    ["XGBoost", "the missing option"],
  ])("rejects an import from %s with %s", (library, name) => {
    expectShrinkfitError(() => exportLightGbm(importCase(findCase(library, name)), { denseOnly: true }), "UNSUPPORTED");
  });

  it("requires denseOnly where XGBoost routes an absent entry and 0 differently", () => {
    const testCase = findCase("XGBoost", "reg:expectileerror");
    expectShrinkfitError(() => exportLightGbm(importCase(testCase)), "UNSUPPORTED", "denseOnly");
    const text = exportLightGbm(importCase(testCase), { denseOnly: true });
    expectClose(importLightGbm(text).predict(testCase.rows), testCase.predictions, 1e-6);
  });

  it("replaces the characters of a name that LightGBM does not escape", () => {
    const model = fitGbdtRegressor({ 'say "a"\\': [1, 2] }, [1, 2], { rounds: 1 });
    expect(importLightGbm(exportLightGbm(model)).featureNames).toEqual(["say__a__"]);
  });
});
