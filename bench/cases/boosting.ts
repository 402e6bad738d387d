import {
  fitGbdtClassifier,
  fitGbdtRegressor,
  type GbdtOptions,
  type Input,
  logLoss,
  Matrix,
  meanSquaredError,
  SparseMatrix,
  Table,
} from "shrinkfit";
import { type Case, type Data, defineCase } from "../support/case.ts";
import {
  CLICK_LEVEL_COUNTS,
  encodeOneHotCsr,
  generateClickData,
  generateDenseTreeData,
  generateLinearData,
} from "../support/data.ts";

const SETTINGS = { rounds: 100, learningRate: 0.1, maxLeaves: 31, minLeafRows: 20, maxBins: 255 };

/** Click codes as a table of text columns. */
export function createClickTable(codes: Int32Array): Table {
  const rowCount = codes.length / CLICK_LEVEL_COUNTS.length;
  const columns = CLICK_LEVEL_COUNTS.map((levelCount, column) => {
    const levels = Array.from({ length: levelCount }, (_, level) => level.toString(16));
    const columnCodes = codes.subarray(column * rowCount, (column + 1) * rowCount);
    return [`c${column}`, Array.from(columnCodes, (code) => levels[code])];
  });
  return Table.fromColumns(Object.fromEntries(columns));
}

function createBoostingCase<Dataset extends Data & { y: Float64Array; testY: Float64Array }>(
  { name, targetSpeedup, options = SETTINGS }: { name: string; targetSpeedup?: number; options?: GbdtOptions },
  generateData: (seed: number, scale: number) => Dataset,
  getFeatures: (data: Dataset, isTest: boolean) => Input,
): Case {
  const peers = options === SETTINGS ? ["LightGBM", "XGBoost"] : ["LightGBM"];
  return defineCase({
    name,
    targetSpeedup,
    peers: peers.map((peer) => ({ name: peer, script: "boosting.py", entry: `${peer}/${name}` })),
    generateData,
    prepare(dataset) {
      const x = getFeatures(dataset, false);
      return ({ threads }) => fitGbdtClassifier(x, dataset.y, { ...options, threads });
    },
    computeLoss: (model, dataset) => logLoss(dataset.testY, model.predictProbability(getFeatures(dataset, true))),
  });
}

function createDenseCase(name: string, targetSpeedup?: number, options?: GbdtOptions): Case {
  return createBoostingCase(
    { name, targetSpeedup, options },
    (seed, scale) => generateDenseTreeData(Math.round(500_000 * scale), 28, seed),
    ({ x, rows: rowCount, testX, testRows: testRowCount, columns: columnCount }, isTest) =>
      Matrix.fromColumnMajor(isTest ? testX : x, isTest ? testRowCount : rowCount, columnCount),
  );
}

/** 100,000 training rows and 20,000 test rows of linear data, with `toTarget` applied to the response. */
function generateLinearDataset(seed: number, scale: number, toTarget: (value: number) => number) {
  const [rowCount, testRowCount, columnCount] = [Math.round(100_000 * scale), Math.round(20_000 * scale), 28];
  const dataset = generateLinearData(rowCount + testRowCount, columnCount, seed);
  const sliceRows = (start: number, count: number): Float64Array =>
    new Float64Array(count * columnCount).map(
      (_, index) => dataset.x[start + (index % count) + dataset.rows * Math.floor(index / count)],
    );
  const targets = dataset.y.map(toTarget);
  return {
    columns: columnCount,
    x: sliceRows(0, rowCount),
    y: targets.slice(0, rowCount),
    testX: sliceRows(rowCount, testRowCount),
    testY: targets.slice(rowCount),
  };
}

function createLinearCase<Model>(
  name: string,
  toTarget: (value: number) => number,
  fit: (x: Matrix, y: Float64Array, options: GbdtOptions) => Model,
  computeLoss: (model: Model, x: Matrix, y: Float64Array) => number,
): Case {
  const toMatrix = (x: Float64Array, { length }: Float64Array): Matrix =>
    Matrix.fromColumnMajor(x, length, x.length / length);
  return defineCase({
    name,
    peers: [{ name: "LightGBM", script: "boosting.py", entry: `LightGBM/${name}` }],
    generateData: (seed, scale) => generateLinearDataset(seed, scale, toTarget),
    prepare:
      ({ x, y }) =>
      ({ threads }) =>
        fit(toMatrix(x, y), y, { ...SETTINGS, threads }),
    computeLoss: (model, { testX, testY }) => computeLoss(model, toMatrix(testX, testY), testY),
  });
}

export const cases = [
  createDenseCase("gbdt-dense", 2),
  createDenseCase("gbdt-goss", 3, { ...SETTINGS, goss: { topRate: 0.2, otherRate: 0.1 } }),
  createDenseCase("gbdt-no-options", undefined, {}),
  createBoostingCase(
    { name: "gbdt-clicks", targetSpeedup: 3 },
    (seed, scale) => generateClickData(Math.round(1_000_000 * scale), seed),
    ({ codes, testCodes }, isTest) => createClickTable(isTest ? testCodes : codes),
  ),
  createBoostingCase(
    { name: "gbdt-onehot", targetSpeedup: 2 },
    (seed, scale) => generateClickData(Math.round(500_000 * scale), seed),
    ({ codes, testCodes }, isTest) => SparseMatrix.fromCsr(encodeOneHotCsr(isTest ? testCodes : codes)),
  ),
  createLinearCase("gbdt-regression", Number, fitGbdtRegressor, (model, x, y) => meanSquaredError(y, model.predict(x))),
  createLinearCase(
    "gbdt-multiclass",
    (value) => [-3, -1, 1, 3].filter((threshold) => value > threshold).length,
    fitGbdtClassifier,
    (model, x, y) => logLoss(y, model.predictDistribution(x)),
  ),
];
