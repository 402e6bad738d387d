// Inputs that are cheap to construct and exceed a size limit of the function under test.
import assert from "node:assert/strict";
import * as shrinkfit from "shrinkfit";
import { plotCorrelation } from "shrinkfit/plot";

const ROW_COUNT = 100_000;
const createRange = (length: number): number[] => Array.from({ length }, (_, index) => index);
const rowIndices = createRange(ROW_COUNT);
const y = rowIndices.map((rowIndex) => 1 + (rowIndex % 2));
const highCardinalityTable = shrinkfit.Table.fromColumns({
  id: rowIndices.map((rowIndex) => `user ${rowIndex % 20_000}`),
  reach: rowIndices,
});
const identifierTable = highCardinalityTable.slice(0, 2000);
const sparse = shrinkfit.SparseMatrix.fromCsc({
  rows: ROW_COUNT,
  columns: ROW_COUNT,
  columnStarts: createRange(ROW_COUNT + 1),
  rowIndices,
  values: y,
});
const wideMatrix = shrinkfit.Matrix.fromColumnMajor(Float64Array.from(createRange(20 * 60_000), Math.sin), 20, 60_000);

const { fitLinearRegression, bestSubsets, fitPcr, boxCox, accumulateMoments } = shrinkfit;
const fits = [fitLinearRegression, bestSubsets, fitPcr, boxCox, accumulateMoments];
const matrixFunctions = [
  shrinkfit.vif,
  shrinkfit.conditionNumber,
  shrinkfit.correlation,
  shrinkfit.describe,
  shrinkfit.toCsv,
];
const cases: (() => unknown)[] = [
  ...fits.flatMap((fit) => [highCardinalityTable, sparse].map((x) => () => fit(x, y))),
  ...matrixFunctions.map((matrixFunction) => () => matrixFunction(sparse)),
  () => shrinkfit.fitLogisticRegression(highCardinalityTable, y),
  () => bestSubsets(wideMatrix, createRange(20)),
  () => shrinkfit.eliminateByVif(wideMatrix),
  () => shrinkfit.crossProduct(wideMatrix),
  () => shrinkfit.pca().fitTransform(sparse),
  () => shrinkfit.dropCorrelated().fitTransform(sparse),
  () => shrinkfit.fitGbdtClassifier(highCardinalityTable, "id"),
  () => shrinkfit.fitRandomForestClassifier(highCardinalityTable, "id"),
  () => shrinkfit.fitSgdClassifier(highCardinalityTable, "id"),
  () => shrinkfit.confusionMatrix(rowIndices, rowIndices),
  () =>
    shrinkfit.gridSearch(
      shrinkfit.fitElasticNet,
      { alpha: createRange(1000), seed: createRange(1000) },
      highCardinalityTable,
      y,
    ),
  () => shrinkfit.svd(sparse),
  () => shrinkfit.multiply(shrinkfit.transpose(wideMatrix), wideMatrix),
  () => shrinkfit.larsPath(sparse, y),
  () => shrinkfit.kFold(ROW_COUNT, { folds: ROW_COUNT }),
  () => plotCorrelation(wideMatrix),
  () => shrinkfit.fitGbdtRegressor(highCardinalityTable, y, { rounds: 1e9 }),
  () => shrinkfit.fitGbdtRegressor(highCardinalityTable, y, { learningRate: 1e-9 }),
  ...[shrinkfit.fitPcr, shrinkfit.larsPath].map((fit) => () => fit(identifierTable, y.slice(0, 2000))),
];

for (const [index, action] of cases.entries()) {
  // An allocation failure means that the case reached the ulimit before its size check.
  assert.throws(
    action,
    { code: "TOO_LARGE", message: /^(?!.*the system allocation failed)/ },
    `Case ${index}: ${action}`,
  );
}
assert.equal(fitLinearRegression([[1], [2], [3]], [2, 4, 7]).terms.length, 2);
console.log(`${cases.length} inputs beyond the limits are rejected, and the next fit works.`);
