// Least squares with two absorbed factors and clustered errors. The checksum is the sum of the standard errors.
import { fitLinearRegression, Table } from "shrinkfit";
import { createGenerator } from "../../test/support/random.ts";
import { type Case, defineCase } from "../support/case.ts";
import { generateLinearData } from "../support/data.ts";

const COLUMN_COUNT = 10;
const UNIT_COUNT = 10_000;
const DAY_COUNT = 365;

/** Each row has a random unit and day, whose effects enter y and the first column. */
function generatePanelData(rowCount: number, seed: number) {
  const { x, y } = generateLinearData(rowCount, COLUMN_COUNT, seed);
  const { uniform, normal } = createGenerator(seed + 1000);
  const [units, days] = [UNIT_COUNT, DAY_COUNT].map((levelCount) => {
    const effects = Float64Array.from({ length: levelCount }, normal);
    const codes = Int32Array.from({ length: rowCount }, () => Math.floor(uniform() * levelCount));
    for (let row = 0; row < rowCount; row++) {
      x[row] += effects[codes[row]] / 2;
      y[row] += effects[codes[row]];
    }
    return codes;
  });
  return { rows: rowCount, x, y, units, days };
}

export const cases: Case[] = [
  defineCase({
    name: "fixed-effects",
    targetSpeedup: 2,
    peers: [{ name: "fixest", script: "fixed-effects.R", entry: "fixed_effects" }],
    generateData: (seed, scale) => generatePanelData(Math.round(1_000_000 * scale), seed),
    prepare({ rows: rowCount, x, y, units, days }) {
      const names = Array.from({ length: COLUMN_COUNT }, (_, column) => `x${column}`);
      const columns = names.map((name, column) => [name, x.subarray(column * rowCount, (column + 1) * rowCount)]);
      const table = Table.fromColumns({ ...Object.fromEntries(columns), y, unit: units, day: days });
      const formula = `y ~ ${names.join(" + ")} | unit + day`;
      return (options) => fitLinearRegression(table, formula, { ...options, groups: "unit", robust: "HC1" });
    },
    computeLoss: ({ terms }) => terms.reduce((sum, term) => sum + term.standardError, 0),
  }),
];
