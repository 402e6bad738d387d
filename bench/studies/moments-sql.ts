// How the time of the moments query grows with its columns: node bench/studies/moments-sql.ts duckdb|spark [columns...]
import { DuckDBInstance } from "@duckdb/node-api";
import { momentsSql } from "shrinkfit";
import { startSpark } from "../../test/support/spark.ts";

const ROW_COUNT = 100_000;
const [dialect = "duckdb", ...columnCountArguments] = process.argv.slice(2);
const columnCounts = columnCountArguments.length > 0 ? columnCountArguments.map(Number) : [2, 10, 30, 50];
const queries = columnCounts.map((columnCount) => {
  const [target, ...columns] = Array.from({ length: columnCount + 1 }, (_, index) => `c${index}`);
  const values = [target, ...columns].map((name, index) => `(id * ${2 * index + 3}) % 1009 AS ${name}`);
  return momentsSql({ dialect, subquery: `SELECT ${values} FROM range(${ROW_COUNT}) AS t(id)`, columns, target });
});

async function measureOnDuckDb(): Promise<number[]> {
  const connection = await (await DuckDBInstance.create()).connect();
  const times = [];
  for (const sql of queries) {
    const start = performance.now();
    await connection.runAndReadAll(sql);
    times.push((performance.now() - start) / 1000);
  }
  return times;
}

async function measureOnSpark(): Promise<number[]> {
  await using spark = startSpark();
  const times: number[] = [];
  for (const sql of queries) times.push((await spark.runQuery(sql)).seconds);
  return times;
}

const times = dialect === "spark" ? await measureOnSpark() : await measureOnDuckDb();
console.log(`| Numeric columns | Seconds on ${dialect}, ${ROW_COUNT} rows |\n| --- | --- |`);
for (const [index, columnCount] of columnCounts.entries())
  console.log(`| ${columnCount} | ${times[index].toPrecision(2)} |`);
