// Categorical and fold columns of SQL types other than text. Shared by the DuckDB test and the Spark check.
import assert from "node:assert/strict";
import {
  accumulateMoments,
  fitLinearRegression,
  type MomentsQuery,
  momentsFromSql,
  momentsSql,
} from "../../../src/index.ts";

const DAYS = ["2024-01-31", "2024-02-01", "2024-02-02"];

/** For each SQL type: three literals, and their values in JavaScript. */
const TYPED_VALUES: [string, string[], unknown[]][] = [
  ["DOUBLE", ["1", "1e7", "2.5e-7"], [1, 1e7, 2.5e-7]],
  ["FLOAT", ["0.1", "2", "3"], [Math.fround(0.1), 2, 3]],
  ["DECIMAL(9, 2)", ["1", "1.5", "20"], [1, 1.5, 20]],
  ["DATE", DAYS, DAYS.map((day) => new Date(day))],
];

/** Asserts that a model from the engine's moments predicts each level's y, and that rows with a NaN are dropped. */
export async function verifyTypedLevels(
  dialect: MomentsQuery["dialect"],
  runQuery: (sql: string) => Promise<object[]>,
): Promise<void> {
  for (const [type, literals, values] of TYPED_VALUES) {
    const missingValue = type === "DOUBLE" || type === "FLOAT" ? `CAST('NaN' AS ${type})` : "NULL";
    const sqlValues = literals.map((literal) => `CAST('${literal}' AS ${type})`);
    const rows = [
      ...sqlValues.map((value, index) => `(${value}, ${value}, ${10 * (index + 1)})`),
      `(${missingValue}, ${sqlValues[0]}, 0)`,
      `(${sqlValues[0]}, ${missingValue}, 0)`,
      `(${sqlValues[0]}, ${sqlValues[0]}, CAST('NaN' AS DOUBLE))`,
    ];
    const subquery = `SELECT * FROM (VALUES ${rows}) AS typed_rows(level, period, y)`;
    const query = {
      dialect,
      subquery,
      columns: ["level"],
      categorical: ["level"],
      target: "y",
      folds: "period",
      missing: "drop",
    } as const;
    const moments = momentsFromSql(await runQuery(momentsSql(query)), query);
    assert.equal(moments.droppedRows, 3, type);
    const getFoldIds = ({ folds }) => folds.map(({ id }) => id);
    assert.deepEqual(
      getFoldIds(moments),
      getFoldIds(accumulateMoments([[1], [2], [3]], [1, 2, 3], { folds: values })),
      type,
    );
    const predictions = fitLinearRegression(moments).predict({ level: values });
    assert.deepEqual(
      Array.from(predictions, (value) => Math.round(1e9 * value) / 1e9),
      [10, 20, 30],
      type,
    );
  }
}
