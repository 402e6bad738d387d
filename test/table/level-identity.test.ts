import { expect, test } from "vitest";
import { fitLinearRegression, oneHotEncoder, parseCsv, pipeline } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";

const y = [10, 20, 30, 10, 20, 30];
const createTrainingColumns = (levels: string[]) => ({ key: [...levels, ...levels] });

test.each([
  ["numbers", ["1.0", "2.10", "beta"]],
  ["booleans", ["TRUE", "FALSE", "unknown"]],
  ["dates", ["2024-01-31", "1 Feb 2024", "Ongoing"]],
])("levels match a file in which they are read as %s", (_, levels) => {
  const newRows = parseCsv(`key\n${levels[1]}\n${levels[0]}`);
  expect(newRows.types.key).not.toBe("text");
  for (const fit of [fitLinearRegression, pipeline([oneHotEncoder()], fitLinearRegression)])
    expectClose(fit(createTrainingColumns(levels), y).predict(newRows), [20, 10], 1e-9);
});

test("a number that two levels spell is an error, but text matches exactly", () => {
  const model = fitLinearRegression(createTrainingColumns(["1.1", "1.10", "beta"]), y);
  expectShrinkfitError(() => model.predict([{ key: 1.1 }]), "INVALID_INPUT", { mentions: '"1.10"' });
  expectClose(model.predict([{ key: "1.10" }]), [20], 1e-9);
});

test("a number does not match an ID with a leading zero", () => {
  const model = fitLinearRegression(createTrainingColumns(["007", "7", "8"]), y);
  expectClose(model.predict([{ key: 7 }]), [20], 1e-9);
});
