// The time of fitGlmFromSql on a DuckDB table of simulated clicks: node bench/studies/glm-sql.ts [rows, default 4e7]
import { DuckDBInstance } from "@duckdb/node-api";
import { fitGlmFromSql } from "shrinkfit";

const rowCount = Number(process.argv[2] ?? 4e7);
const connection = await (await DuckDBInstance.create(":memory:")).connect();
await connection.run(`CREATE TABLE clicks AS
  SELECT *, random() < 1 / (1 + exp(2 - reach + spend / 2 - length(placement) / 4)) AS click
  FROM (SELECT random() AS reach, random() AS spend, random() AS frequency,
    ['feed', 'story', 'search', 'tv'][1 + id % 4] AS placement, 'age ' || id % 7 AS age FROM range(${rowCount}) AS ids(id))`);

let queryCount = 0;
async function runQuery(sql: string): Promise<object[]> {
  queryCount++;
  return (await connection.runAndReadAll(sql)).getRowObjects();
}
const categorical = ["placement", "age"];
const query = {
  dialect: "duckdb",
  table: "clicks",
  columns: ["reach", "spend", "frequency", ...categorical],
  categorical,
  target: "click",
} as const;
const start = performance.now();
const model = await fitGlmFromSql(runQuery, query, { family: "binomial" });
const seconds = (performance.now() - start) / 1000;
console.log(
  `${model.rows} rows, ${model.rank} coefficients, ${queryCount} queries: ${seconds.toFixed(1)} s; converged: ${model.converged}`,
);
