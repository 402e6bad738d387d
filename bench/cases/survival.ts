import { fitCox, Matrix } from "shrinkfit";
import { createGenerator } from "../../test/support/random.ts";
import { defineCase } from "../support/case.ts";
import { generateLinearData } from "../support/data.ts";

export const cases = [
  defineCase({
    name: "cox",
    targetSpeedup: 5,
    peers: [{ name: "R coxph", script: "survival.R", entry: "cox" }],
    generateData(seed, scale) {
      const { x, y, rows, columns } = generateLinearData(Math.round(50_000 * scale), 100, seed);
      const { uniform } = createGenerator(seed + 1);
      const rootMeanSquare = Math.sqrt(y.reduce((sum, value) => sum + value * value, 0) / rows);
      // Whole days, so that most times are tied.
      const times = y.map((value) => Math.ceil(-100 * Math.log(1 - uniform()) * Math.exp(-value / rootMeanSquare)));
      return { x, rows, columns, times, events: y.map(() => Number(uniform() < 0.7)) };
    },
    prepare({ x, rows, columns, times, events }) {
      const matrix = Matrix.fromColumnMajor(x, rows, columns);
      return (options) => fitCox(matrix, times, { event: events, ...options });
    },
    computeLoss: (model) => -model.logLikelihood,
  }),
];
