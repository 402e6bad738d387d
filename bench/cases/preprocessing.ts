// Each step's fitTransform. The loss is the mean L1 norm of the output rows, a checksum for comparison with the peer.
import {
  dropCorrelated,
  hashEncoder,
  imputer,
  Matrix,
  minMaxScaler,
  oneHotEncoder,
  ordinalEncoder,
  pca,
  powerTransformer,
  robustScaler,
  SparseMatrix,
  standardScaler,
  type Table,
  targetEncoder,
  timeParts,
  topCategories,
  toTable,
  trainTestSplit,
} from "shrinkfit";
import { type Case, defineCase } from "../support/case.ts";
import { generateClickData, generateLinearData } from "../support/data.ts";

function computeMeanRowL1Norm(output: Table | SparseMatrix): number {
  const columns = output instanceof SparseMatrix ? [output.values] : output.names.map((name) => output.numbers(name));
  return (
    columns.reduce((sum, values) => values.reduce((total, value) => total + Math.abs(value), sum), 0) / output.rows
  );
}

const createPeers = (entry: string, name = "scikit-learn") => [{ name, script: "preprocessing.py", entry }];

function createNumericCase(
  name: string,
  step,
  rowCount: number,
  columnCount: number,
  transformValue = (value: number) => value,
): Case {
  return defineCase({
    name,
    peers: createPeers(name, name === "drop-correlated" ? "NumPy" : undefined),
    generateData(seed, scale) {
      const { x } = generateLinearData(Math.round(rowCount * scale), columnCount, seed);
      return { x: x.map(transformValue), columns: columnCount };
    },
    prepare({ x }) {
      const matrix = Matrix.fromColumnMajor(x, x.length / columnCount, columnCount);
      return ({ threads }) => step.fitTransform(matrix, undefined, { threads }).transformed;
    },
    computeLoss: computeMeanRowL1Norm,
  });
}

function createClickCase(name: string, step, computeLoss = computeMeanRowL1Norm, peer?: string): Case {
  return defineCase({
    name,
    peers: createPeers(name, peer),
    generateData(seed, scale) {
      const { codes, y, columns: columnCount } = generateClickData(Math.round(1_000_000 * scale), seed, 0);
      return { codes, y, columns: columnCount };
    },
    prepare({ codes, y, columns: columnCount }) {
      const decodeColumn = (column: number) =>
        Array.from(codes.subarray(column * y.length, (column + 1) * y.length), (code) => String(10_000 + code));
      const names = Array.from({ length: columnCount }, (_, column) => `c${column}`);
      const table = toTable(Object.fromEntries(names.map((name, column) => [name, decodeColumn(column)])), {
        types: Object.fromEntries(names.map((name) => [name, "text"])),
      });
      return () => step.fitTransform(table, y).transformed;
    },
    computeLoss,
  });
}

const computeOtherFraction = (table: Table): number =>
  table.column("c9").filter((level) => level === "other").length / table.rows;

export const cases = [
  createNumericCase("standard-scaler", standardScaler(), 1_000_000, 20),
  createNumericCase("min-max-scaler", minMaxScaler(), 1_000_000, 20),
  createNumericCase("robust-scaler", robustScaler(), 1_000_000, 20),
  createNumericCase("power-transformer", powerTransformer(), 1_000_000, 5, Math.exp),
  createNumericCase("imputer", imputer(), 1_000_000, 20, (value) => (value > 1.5 ? Number.NaN : value)),
  createNumericCase("pca", pca({ components: 10 }), 200_000, 100),
  createNumericCase("drop-correlated", dropCorrelated(), 200_000, 100),
  createClickCase("one-hot-encoder", oneHotEncoder()),
  createClickCase("ordinal-encoder", ordinalEncoder()),
  createClickCase("target-encoder", targetEncoder()),
  createClickCase("hash-encoder", hashEncoder()),
  createClickCase("top-categories", topCategories(), computeOtherFraction, "pandas"),
  defineCase({
    name: "time-parts",
    peers: createPeers("time-parts", "pandas"),
    generateData: (seed, scale) => ({
      seconds: generateLinearData(Math.round(4_000_000 * scale), 1, seed).x.map((value) =>
        Math.round(1.7e9 + 1e7 * value),
      ),
    }),
    prepare:
      ({ seconds }) =>
      () =>
        timeParts({ columns: ["seconds"], format: "seconds" }).fitTransform({ seconds }).transformed,
    computeLoss: computeMeanRowL1Norm,
  }),
  defineCase({
    name: "train-test-split",
    peers: createPeers("train-test-split"),
    generateData(seed, scale) {
      const { x, labels, columns: columnCount } = generateLinearData(Math.round(1_000_000 * scale), 20, seed);
      return { x, labels, columns: columnCount };
    },
    prepare:
      ({ x, labels, columns: columnCount }) =>
      () =>
        trainTestSplit(Matrix.fromColumnMajor(x, labels.length, columnCount), labels).testY,
    computeLoss: (labels) => labels.reduce((sum, label) => sum + label, 0) / labels.length,
  }),
];
