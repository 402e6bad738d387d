import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll } from "vitest";

/** Opens an in-memory DuckDB for the calling test file, and returns a function that runs a query on it. */
export async function openDuckDb(): Promise<(sql: string) => Promise<object[]>> {
  const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
  const connection = await instance.connect();
  afterAll(() => {
    connection.closeSync();
    instance.closeSync();
  });
  return async (sql) => (await connection.runAndReadAll(sql)).getRowObjects();
}
