import { it } from "vitest";
import { fitRidge } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";

const y = Array.from({ length: 30 }, (_, row) => row / 4);

it("scores mixed numeric and text columns, and detects a missing value even where the coefficient is 0", () => {
  const names = [..."abcdefghi"];
  const createValue = (name, row) => (name === "f" ? ["low", "high"][row % 2] : Math.sin(row * name.charCodeAt(0)));
  const records = y.map((_, row) => Object.fromEntries(names.map((name) => [name, createValue(name, row)])));
  const model = fitRidge(records, y, { lambda: 0.1, penaltyFactor: { b: Infinity } });
  const getDesignValue = (record, feature) => record[feature] ?? Number(feature === `f=${record.f}`);
  const expected = records.map((record) =>
    model.featureNames.reduce(
      (sum, feature, index) => sum + model.coefficients[index] * getDesignValue(record, feature),
      model.intercept,
    ),
  );
  expectClose(model.predict(records), expected, 1e-14);
  for (const name of names) {
    expectShrinkfitError(() => model.predict([records[0], { ...records[1], [name]: null }]), "MISSING_VALUE", {
      rowIndex: 1,
      columnName: name,
    });
  }
});
