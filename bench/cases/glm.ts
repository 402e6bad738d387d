// Fits with standard errors on a table with text columns. The loss is the deviance per row.
import { fitGlm, fitLinearRegression, fitLogisticRegression, type Table } from "shrinkfit";
import { type Case, defineCase, type Peer } from "../support/case.ts";
import { createFeatureTable, generateTableData } from "../support/table-data.ts";

type TableData = ReturnType<typeof generateTableData>;

function createTableCase(
  name: string,
  peer: Peer,
  computeDeviance: (x: Table, data: TableData, options: { threads?: number }) => number,
): Case {
  return defineCase({
    name,
    targetSpeedup: 5,
    peers: [peer],
    generateData: (seed, scale) => generateTableData(Math.round(500_000 * scale), seed),
    prepare(data) {
      const x = createFeatureTable(data);
      return (options) => computeDeviance(x, data, options);
    },
    computeLoss: (deviance, { rows }) => deviance / rows,
  });
}

export const cases: Case[] = [
  createTableCase(
    "table-ols",
    { name: "fixest", script: "tables.R", entry: "table_ols" },
    (x, { y }, options) => fitLinearRegression(x, y, options).anova.residual.sumOfSquares,
  ),
  createTableCase(
    "table-logistic",
    { name: "glum", script: "glum-tables.py", entry: "logistic" },
    (x, { labels }, options) => fitLogisticRegression(x, labels, options).deviance,
  ),
  createTableCase(
    "table-gamma",
    { name: "glum", script: "glum-tables.py", entry: "gamma" },
    (x, { amounts }, options) => fitGlm(x, amounts, { family: "gamma", ...options }).deviance,
  ),
];
