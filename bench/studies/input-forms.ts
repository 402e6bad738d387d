// Times each family on each input format, at three sizes, to expose slow paths and scaling. Runs on Deno too.
// npm run build:code && node bench/studies/input-forms.ts
import * as shrinkfit from "shrinkfit";
import { generateLinearData } from "../support/data.ts";

const { Matrix, SparseMatrix, Table } = shrinkfit;
const COLUMN_COUNT = 13;
const ROW_COUNTS = [101, 10_007, 100_003];

const estimators = {
  fitElasticNet: (x, { y }, options) => shrinkfit.fitElasticNet(x, y, options),
  "fitElasticNet, binomial": (x, { labels }, options) =>
    shrinkfit.fitElasticNet(x, labels, { ...options, family: "binomial" }),
  fitAdaptiveLasso: (x, { y }, options) => shrinkfit.fitAdaptiveLasso(x, y, options),
  fitLinearRegression: (x, { y }, options) => shrinkfit.fitLinearRegression(x, y, options),
  bestSubsets: (x, { y }, options) => shrinkfit.bestSubsets(x, y, options),
  fitPcr: (x, { y }, options) => shrinkfit.fitPcr(x, y, options),
  fitLogisticRegression: (x, { labels }, options) => shrinkfit.fitLogisticRegression(x, labels, options),
  "fitSgdClassifier, 5 epochs": (x, { labels }, options) =>
    shrinkfit.fitSgdClassifier(x, labels, { ...options, epochs: 5 }),
  "fitGbdtClassifier, 30 rounds": (x, { labels }, options) =>
    shrinkfit.fitGbdtClassifier(x, labels, { ...options, rounds: 30 }),
  "fitRandomForestClassifier, 10 trees": (x, { labels }, options) =>
    shrinkfit.fitRandomForestClassifier(x, labels, { ...options, trees: 10 }),
};

function createInputs(rowCount: number) {
  const data = generateLinearData(rowCount, COLUMN_COUNT, 7);
  const matrix = Matrix.fromColumnMajor(data.x, rowCount, COLUMN_COUNT);
  const arrays = matrix.toRows();
  const records = arrays.map((row) => Object.fromEntries(row.map((value, column) => [`c${column}`, value])));
  const forms = [Table.fromRecords(records), arrays, records, SparseMatrix.fromDense(matrix)].map((x) => ({ x }));
  return { data, forms: [{ x: matrix }, { x: matrix, options: { weights: data.y.map(Math.abs) } }, ...forms] };
}

/** The minimum duration of two calls, in milliseconds. */
function measureMilliseconds(action: () => unknown): string {
  const times = [0, 1].map(() => {
    const start = performance.now();
    action();
    return performance.now() - start;
  });
  return String(Number(Math.min(...times).toPrecision(2)));
}

const inputs = ROW_COUNTS.map(createInputs);
console.log(`Milliseconds at ${ROW_COUNTS.join(" / ")} rows of ${COLUMN_COUNT} columns\n`);
console.log(
  "| Fit | Matrix | With weights | Table | Nested arrays | Records | Sparse |\n|---|---|---|---|---|---|---|",
);
for (const [name, fit] of Object.entries(estimators)) {
  const cells = inputs[0].forms.map((_, formIndex) =>
    inputs
      .map(({ data, forms }) => measureMilliseconds(() => fit(forms[formIndex].x, data, forms[formIndex].options)))
      .join(" / "),
  );
  console.log(`| ${name} | ${cells.join(" | ")} |`);
}
