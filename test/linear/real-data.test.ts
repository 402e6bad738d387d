import { describe, expect, it } from "vitest";
import {
  bestSubsets,
  boxCox,
  conditionNumber,
  fitLinearRegression,
  fitPcr,
  meanSquaredError,
  readCsv,
  standardScaler,
  vif,
} from "../../src/index.ts";
import { getRealDataPath, hasRealData } from "../support/real-data.ts";
import { measureNistDigits, NIST_DIGITS } from "./nist.ts";

describe.runIf(hasRealData)("on real files", () => {
  it.each(Object.entries(NIST_DIGITS))("%s gets at least %d digits", (name, digits) => {
    const { estimates, standardErrors } = measureNistDigits(name);
    expect(estimates).toBeGreaterThanOrEqual(digits);
    expect(standardErrors).toBeGreaterThanOrEqual(7);
  });

  it("prostate has the test errors of The Elements of Statistical Learning", async () => {
    const table = (await readCsv(getRealDataPath("papers/prostate.data"))).drop(["x0"]);
    const [trainingTable, testTable] = [1, 0].map((flag) => table.filter((row) => row.train === flag).drop(["train"]));
    const computeTestError = (model) =>
      meanSquaredError(testTable.column("lpsa") as Float64Array, model.predict(testTable));
    expect(computeTestError(fitLinearRegression(trainingTable, "lpsa"))).toBeCloseTo(0.521, 3);
    expect(computeTestError(bestSubsets(trainingTable, "lpsa", { maxSize: 2 }))).toBeCloseTo(0.492, 3);
    // The book scales the columns over all 97 rows. Scaled on the training rows alone, pls gives this too.
    expect(computeTestError(fitPcr(trainingTable, "lpsa", { components: 7 }))).toBeCloseTo(0.4483089, 7);
    const scaler = standardScaler().fitTransform(table.drop(["lpsa", "train"])).fitted;
    const model = fitPcr(scaler.transform(trainingTable), trainingTable.column("lpsa") as Float64Array, {
      components: 7,
      standardize: false,
    });
    expect(computeTestError({ predict: (rows) => model.predict(scaler.transform(rows)) })).toBeCloseTo(0.449, 3);
  });

  it("an Ads Manager export has R's statistics", async () => {
    const table = await readCsv(getRealDataPath("ads/gwwc_text_breakdown.csv"));
    const columnPrefixes = [
      "CPM",
      "Reach",
      "Impressions",
      "Frequency",
      "Amount spent",
      "Link clicks",
      "Clicks (all)",
      "CTR (all)",
      "Cost per 1,000 people",
      "3-second video plays",
    ];
    const rows = table
      .toRecords()
      .map((record) =>
        columnPrefixes.map((prefix) => Number(record[table.names.find((name) => name.startsWith(prefix))])),
      );
    const validRows = rows.filter((row) => row[2] >= 100 && row[4] > 0);
    const [x, y] = [validRows.map((row) => row.slice(1)), validRows.map((row) => row[0])];
    expect(validRows).toHaveLength(1086);
    expect(fitLinearRegression(x, y).rSquared).toBeCloseTo(0.99408, 5);
    expect(vif(x)[1]).toBeCloseTo(237.1, 1);
    expect(conditionNumber(x)).toBeCloseTo(2389.75, 2);
    expect(boxCox(x, y).lambda).toBeCloseTo(0.977, 3);
  });
});
