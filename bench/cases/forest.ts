import {
  fitDecisionTreeClassifier,
  fitRandomForestClassifier,
  fitRandomForestRegressor,
  logLoss,
  Matrix,
  meanSquaredError,
  SparseMatrix,
} from "shrinkfit";
import { defineCase } from "../support/case.ts";
import { encodeOneHotCsr, generateClickData, generateDenseTreeData, generateLinearData } from "../support/data.ts";

type DenseData = ReturnType<typeof generateDenseTreeData>;

const createDenseGenerator = (rowCount: number) => (seed: number, scale: number) =>
  generateDenseTreeData(Math.round(rowCount * scale), 28, seed);
const getTrainingMatrix = ({ x, rows: rowCount, columns: columnCount }: DenseData) =>
  Matrix.fromColumnMajor(x, rowCount, columnCount);
const getTestMatrix = (data: DenseData) => Matrix.fromColumnMajor(data.testX, data.testRows, data.columns);
const computeTestLoss = (model, data: DenseData) => logLoss(data.testY, model.predictProbability(getTestMatrix(data)));
const createScikitLearnPeer = (entry: string) => ({ name: "scikit-learn", script: "forest.py", entry });

/** Linear data, with every second row in the test set. */
function generateHalfSplitData(size: number, seed: number): DenseData {
  const rowCount = Math.round(size);
  const { x, y } = generateLinearData(2 * rowCount, 20, seed);
  const takeAlternateRows = (values: Float64Array, parity: number) => values.filter((_, index) => index % 2 === parity);
  return {
    rows: rowCount,
    columns: 20,
    x: takeAlternateRows(x, 0),
    y: takeAlternateRows(y, 0),
    testRows: rowCount,
    testX: takeAlternateRows(x, 1),
    testY: takeAlternateRows(y, 1),
  };
}

export const cases = [
  defineCase({
    name: "forest",
    targetSpeedup: 5,
    peers: [createScikitLearnPeer("forest"), { name: "ranger", script: "forest.R", entry: "forest" }],
    generateData: createDenseGenerator(100_000),
    prepare: (data) => (options) =>
      fitRandomForestClassifier(getTrainingMatrix(data), data.y, { trees: 100, minLeafRows: 5, ...options }),
    computeLoss: computeTestLoss,
  }),
  // Unsmoothed, so that the trees are as deep as the peer's.
  defineCase({
    name: "forest-predict",
    targetSpeedup: 2,
    peers: [createScikitLearnPeer("predict")],
    generateData: createDenseGenerator(100_000),
    prepare(data) {
      const model = fitRandomForestClassifier(getTrainingMatrix(data), data.y, {
        minLeafRows: 5,
        maxFeatures: 5,
        smoothing: 0,
      });
      return (options) => model.predictProbability(getTestMatrix(data), undefined, options);
    },
    computeLoss: (probabilities, { testY }) => logLoss(testY, probabilities),
  }),
  defineCase({
    name: "forest-regression",
    peers: [createScikitLearnPeer("regression")],
    generateData: (seed, scale) => generateHalfSplitData(10_000 * scale, seed),
    prepare: (data) => (options) => fitRandomForestRegressor(getTrainingMatrix(data), data.y, options),
    computeLoss: (model, data) => meanSquaredError(data.testY, model.predict(getTestMatrix(data))),
  }),
  defineCase({
    name: "forest-classes",
    peers: [createScikitLearnPeer("classes")],
    generateData(seed, scale) {
      const data = generateHalfSplitData(10_000 * scale, seed);
      const sortedTargets = data.y.slice().sort();
      const deciles = Array.from(
        { length: 9 },
        (_, index) => sortedTargets[Math.floor(((index + 1) * data.rows) / 10)],
      );
      const getDecileClass = (value: number) => deciles.filter((decile) => value >= decile).length;
      return { ...data, y: data.y.map(getDecileClass), testY: data.testY.map(getDecileClass) };
    },
    prepare: (data) => (options) => fitRandomForestClassifier(getTrainingMatrix(data), data.y, options),
    computeLoss: (model, data) => logLoss(data.testY, model.predictDistribution(getTestMatrix(data))),
  }),
  defineCase({
    name: "forest-onehot",
    peers: [createScikitLearnPeer("onehot")],
    generateData: (seed, scale) => generateClickData(Math.round(10_000 * scale), seed, 20_000),
    prepare({ codes, y }) {
      const x = SparseMatrix.fromCsr(encodeOneHotCsr(codes));
      return (options) => fitRandomForestClassifier(x, y, options);
    },
    computeLoss: (model, { testCodes, testY }) =>
      logLoss(testY, model.predictProbability(SparseMatrix.fromCsr(encodeOneHotCsr(testCodes)))),
  }),
  defineCase({
    name: "decision-tree",
    peers: [createScikitLearnPeer("tree")],
    generateData: createDenseGenerator(100_000),
    prepare: (data) => (options) =>
      fitDecisionTreeClassifier(getTrainingMatrix(data), data.y, { minLeafRows: 20, ...options }),
    computeLoss: computeTestLoss,
  }),
];
