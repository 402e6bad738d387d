import {
  fitLogisticRegression,
  fitSgdClassifier,
  type LogisticRegressionModel,
  logLoss,
  Matrix,
  SparseMatrix,
  Table,
} from "shrinkfit";
import { defineCase } from "../support/case.ts";
import { encodeOneHotCsr, generateClickData, generateLinearData } from "../support/data.ts";

const createPythonPeer = (name: string, entry: string) => ({ name, script: "classifiers.py", entry });

const sgdCase = defineCase({
  name: "sgd",
  targetSpeedup: 3,
  peers: [createPythonPeer("scikit-learn", "sgd")],
  generateData: (seed, scale) => generateClickData(Math.round(1_000_000 * scale), seed),
  prepare({ codes, y }) {
    const x = SparseMatrix.fromCsr(encodeOneHotCsr(codes));
    return (options) => fitSgdClassifier(x, y, { epochs: 5, ...options });
  },
  computeLoss: (model, { testCodes, testY }) =>
    logLoss(testY, model.predictProbability(SparseMatrix.fromCsr(encodeOneHotCsr(testCodes)))),
});

const toMatrix = ({ x, rows: rowCount, columns: columnCount }: ReturnType<typeof generateLinearData>) =>
  Matrix.fromColumnMajor(x, rowCount, columnCount);

const sgdDenseCase = defineCase({
  name: "sgd-dense",
  peers: [createPythonPeer("scikit-learn", "sgd-dense")],
  generateData: (seed, scale) => generateLinearData(Math.round(100_000 * scale), 200, seed),
  prepare: (data) => (options) => fitSgdClassifier(toMatrix(data), data.labels, { epochs: 5, ...options }),
  computeLoss: (model, data) => logLoss(data.labels, model.predictProbability(toMatrix(data))),
});

/** shrinkfit and the peers all compute standard errors, whose sum is reported as the loss. */
const sumStandardErrors = ({ terms }: LogisticRegressionModel): number =>
  terms.reduce((sum, term) => sum + term.standardError, 0);

const logisticCase = defineCase({
  name: "logistic",
  targetSpeedup: 2,
  peers: [createPythonPeer("scikit-learn", "logistic"), createPythonPeer("statsmodels", "logit")],
  generateData: (seed, scale) => generateLinearData(Math.round(100_000 * scale), 200, seed),
  prepare: (data) => (options) => fitLogisticRegression(toMatrix(data), data.labels, options),
  computeLoss: sumStandardErrors,
});

const MAX_LEVELS = 20;

const logisticClicksCase = defineCase({
  name: "logistic-clicks",
  targetSpeedup: 2,
  peers: [createPythonPeer("scikit-learn", "logistic-clicks")],
  generateData(seed, scale) {
    const { rows: rowCount, codes, y, levelCounts } = generateClickData(Math.round(200_000 * scale), seed, 0);
    const clampCode = (value: number): number => Math.min(value, MAX_LEVELS - 1);
    return {
      rows: rowCount,
      y,
      codes: codes.map(clampCode),
      levelCounts: levelCounts.map((count) => clampCode(count - 1) + 1),
    };
  },
  prepare({ rows: rowCount, codes, y, levelCounts }) {
    const decodeColumn = (column: number): string[] =>
      Array.from(codes.subarray(column * rowCount, (column + 1) * rowCount), (code) => code.toString(MAX_LEVELS));
    const x = Table.fromColumns(
      Object.fromEntries(Array.from(levelCounts, (_, column) => [`c${column}`, decodeColumn(column)])),
    );
    return (options) => fitLogisticRegression(x, y, options);
  },
  computeLoss: sumStandardErrors,
});

export const cases = [logisticCase, logisticClicksCase, sgdCase, sgdDenseCase];
