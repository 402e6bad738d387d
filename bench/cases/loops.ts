// The two inner loops of Gaussian fits, in isolation. They are not public API, so they are imported from src.
import { computeCrossProducts } from "../../src/linalg/cross-products.ts";
import { Matrix } from "../../src/linalg/matrix.ts";
import { readPenalizedData } from "../../src/penalized/data.ts";
import { solveFullDataPath } from "../../src/penalized/full-data-path.ts";
import { createDefaultGrid } from "../../src/penalized/lambda-grid.ts";
import { openSolverWorkspace, Solver } from "../../src/penalized/solver.ts";
import { runFit } from "../../src/runtime/fit-runner.ts";
import { type Case, defineCase } from "../support/case.ts";
import { generateLinearData } from "../support/data.ts";

const toMatrix = (data) => Matrix.fromColumnMajor(data.x, data.rows, data.columns);

export const cases: Case[] = [
  defineCase({
    name: "loop-gram",
    peers: [],
    generateData: (seed, scale) => generateLinearData(100_000 * scale, 200, seed),
    prepare(data) {
      const matrix = toMatrix(data);
      const columns = Array.from({ length: data.columns }, (_, column) => matrix.column(column));
      return (options) => computeCrossProducts(columns, options);
    },
    // The first two columns' covariance, which should be near 0.5.
    computeLoss: ([{ products }], { rows: rowCount }) => products[1] / rowCount,
  }),
  defineCase({
    name: "loop-descent",
    peers: [],
    generateData: (seed, scale) => generateLinearData(5000 * scale, 1000, seed),
    prepare(data) {
      const moments = readPenalizedData("loop-descent", toMatrix(data), data.y, {}, false);
      return (options) => {
        using workspace = openSolverWorkspace(moments, options, false);
        const solver = new Solver(workspace, moments, options, false);
        solver.resetPaths([solver.fullDataSolver], 0.5);
        return runFit(solveFullDataPath(solver, createDefaultGrid(solver, 0.5)));
      };
    },
    computeLoss: (points) => 1 - points[points.length - 1].devianceExplained,
  }),
];
