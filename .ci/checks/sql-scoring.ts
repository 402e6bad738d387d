// The expressions of exportSql score as predict does on a real PostgreSQL and a real Spark. The tests cover DuckDB.
import { scoringCases, verifyScoringCase } from "../../test/io/sql/scoring-cases.ts";
import { startSpark } from "../../test/support/spark.ts";
import { startPostgres } from "../support/postgres.ts";

async function verifyDialect(
  dialect: "postgres" | "spark",
  runQuery: (sql: string) => Promise<object[]>,
): Promise<void> {
  const errors: number[] = [];
  for (const [name, createCase] of Object.entries(scoringCases)) {
    try {
      errors.push(await verifyScoringCase(createCase(), dialect, runQuery));
    } catch (cause) {
      throw new Error(`${dialect} failed on the case "${name}"`, { cause });
    }
  }
  console.log(`${errors.length} models on ${dialect}: the largest relative error is ${Math.max(...errors)}.`);
}

{
  using postgres = await startPostgres();
  await verifyDialect("postgres", postgres.runQuery);
}
await using spark = startSpark();
await verifyDialect("spark", async (sql) => (await spark.runQuery(sql)).rows);
