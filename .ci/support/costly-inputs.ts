// Inputs within the limits on which a naive implementation takes quadratic time, or memory by columns or classes.
import assert from "node:assert/strict";
import * as shrinkfit from "shrinkfit";

const createRange = (length: number): number[] => Array.from({ length }, (_, index) => index);
const createLabels = (rowCount: number, classCount = 2): number[] =>
  createRange(rowCount).map((row) => row % classCount);

function fitWideSparse(fit: shrinkfit.Estimator): void {
  const [rowCount, columnCount] = [1000, 2 ** 24];
  const x = shrinkfit.SparseMatrix.fromCsc({
    rows: rowCount,
    columns: columnCount,
    columnStarts: new Int32Array(columnCount + 1).map((_, column) => Math.min(rowCount, Math.ceil(column / 16_000))),
    rowIndices: createRange(rowCount),
    values: new Float64Array(rowCount).fill(1),
  });
  assert.equal(fit(x, createLabels(rowCount)).predict(x).length, rowCount);
}

/** Each case by name. */
export const costlyCases: Record<string, () => unknown> = {
  "wide sparse forest": () => fitWideSparse(shrinkfit.fitRandomForestClassifier),
  "wide sparse boosting": () => fitWideSparse(shrinkfit.fitGbdtClassifier),
  "wide sparse SGD": () => fitWideSparse(shrinkfit.fitSgdClassifier),
  "wide sparse elastic net": () => fitWideSparse(shrinkfit.fitElasticNet),
  "alternating labels": () => shrinkfit.fitDecisionTreeClassifier({ x: createRange(60_000) }, createLabels(60_000)),
  "1,000 classes": () =>
    shrinkfit.fitRandomForestClassifier({ x: createRange(100_000).map(Math.sin) }, createLabels(100_000, 1000)),
};

if (import.meta.main) costlyCases[process.argv[2]]();
