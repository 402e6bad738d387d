// Each library scores 100 trees of 31 leaves that it trained itself, on the same 100,000 rows.
import { fitGbdtClassifier, logLoss, Matrix } from "shrinkfit";
import { defineCase } from "../support/case.ts";
import { generateDenseTreeData } from "../support/data.ts";

type DenseData = ReturnType<typeof generateDenseTreeData>;

const createDataGenerator = (testRowCount: number) => (seed: number, scale: number) =>
  generateDenseTreeData(100_000, 28, seed, Math.round(testRowCount * scale));
const getTestMatrix = (data: DenseData) => Matrix.fromColumnMajor(data.testX, data.testRows, data.columns);
const trainModel = ({ x, y, rows: rowCount, columns: columnCount }: DenseData) =>
  fitGbdtClassifier(Matrix.fromColumnMajor(x, rowCount, columnCount), y, {
    rounds: 100,
    learningRate: 0.1,
    maxLeaves: 31,
    minLeafRows: 20,
  });
const createPeers = (operation: string) =>
  ["XGBoost", "LightGBM"].map((name) => ({ name, script: "tree-scoring.py", entry: `${name}-${operation}` }));

export const cases = [
  defineCase({
    name: "gbdt-predict",
    targetSpeedup: 3,
    peers: createPeers("predict"),
    generateData: createDataGenerator(500_000),
    prepare(data) {
      const [model, x] = [trainModel(data), getTestMatrix(data)];
      return (options) => model.predictProbability(x, undefined, options);
    },
    computeLoss: (probabilities, { testY }) => logLoss(testY, probabilities),
  }),
  // 10,000 calls of one record each.
  defineCase({
    name: "gbdt-record",
    peers: createPeers("record"),
    generateData: createDataGenerator(10_000),
    prepare(data) {
      const model = trainModel(data);
      const records = getTestMatrix(data)
        .toRows()
        .map((row) => Object.fromEntries(model.featureNames.map((name, column) => [name, row[column]])));
      return () => records.map((record) => model.predictProbability([record])[0]);
    },
    computeLoss: (probabilities, { testY }) => logLoss(testY, probabilities),
  }),
  defineCase({
    name: "gbdt-contributions",
    peers: createPeers("contributions"),
    generateData: createDataGenerator(2000),
    prepare(data) {
      const [model, x] = [trainModel(data), getTestMatrix(data)];
      return () => model.contributions(x);
    },
    computeLoss(contributions, { testY }) {
      const scores = contributions.toRows().map((row) => row.reduce((sum, value) => sum + value));
      return logLoss(
        testY,
        scores.map((score) => 1 / (1 + Math.exp(-score))),
      );
    },
  }),
];
