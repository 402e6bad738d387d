import {
  bestSubsets,
  boxCox,
  crossProduct,
  eigen,
  fitLinearRegression,
  fitPcr,
  influence,
  larsPath,
  Matrix,
  multiply,
  qr,
  svd,
  vif,
} from "shrinkfit";
import { type Case, defineCase, type Peer } from "../support/case.ts";
import { generateLinearData } from "../support/data.ts";

type Input = Omit<ReturnType<typeof generateLinearData>, "labels">;

const createRPeer = (name: string, entry: string): Peer => ({ name, script: "linear.R", entry });
const createPythonPeer = (name: string, entry: string): Peer => ({ name, script: "linear.py", entry });
const computeSum = (values: ArrayLike<number>): number => Array.from(values).reduce((total, value) => total + value, 0);
const sumStandardErrors = ({ terms }): number => computeSum(terms.map((term) => term.standardError));
const assignTenFolds = (rowCount: number): Int32Array => new Int32Array(rowCount).map((_, row) => row % 10);

/** A case on linear data. `prepare` receives the matrix and y. Without a loss, a checksum shows agreement with the peer. */
function createLinearCase<Result>(
  name: string,
  [rowCount, columnCount]: [number, number],
  {
    transformData,
    ...definition
  }: {
    targetSpeedup?: number;
    peers: Peer[];
    transformData?(data: Input, seed: number): Partial<Input>;
    prepare(x: Matrix, y: Float64Array): (options: { threads?: number }) => Result;
    computeLoss(result: Result): number;
  },
): Case {
  return defineCase({
    ...definition,
    name,
    generateData(seed, scale): Input {
      const { labels: _labels, ...data } = generateLinearData(Math.round(rowCount * scale), columnCount, seed);
      return { ...data, ...transformData?.(data, seed) };
    },
    prepare: (data) => definition.prepare(Matrix.fromColumnMajor(data.x, data.rows, data.columns), data.y),
  });
}

const olsDefinition = {
  peers: [createRPeer("R lm", "ols"), createPythonPeer("statsmodels", "ols")],
  prepare: (x, y) => (options) => fitLinearRegression(x, y, options),
  computeLoss: sumStandardErrors,
};

const subsetsDefinition = {
  targetSpeedup: 2,
  peers: [createRPeer("leaps", "subsets")],
  prepare: (x, y) => (options) => bestSubsets(x, y, options),
  computeLoss: ({ bySize }) => computeSum(bySize.map((subset) => subset.rss)),
};

const pcrDefinition = {
  targetSpeedup: 2,
  peers: [createRPeer("pls", "pcr")],
  prepare: (x, y) => (options) => fitPcr(x, y, { ...options, folds: assignTenFolds(x.rows), maxComponents: 100 }),
  computeLoss: ({ cv }) => Math.min(...cv.mean.subarray(1)),
};

const larsDefinition = {
  peers: [createPythonPeer("scikit-learn", "lars"), createRPeer("lars", "lars")],
  prepare: (x, y) => (options) => larsPath(x, y, options),
  computeLoss: ({ lambdas }) => computeSum(lambdas),
};

export const cases = [
  createLinearCase("ols", [100_000, 200], { ...olsDefinition, targetSpeedup: 3 }),
  createLinearCase("ols-aliased", [100_000, 200], {
    ...olsDefinition,
    peers: [createRPeer("R lm", "ols")],
    transformData: ({ x, rows: rowCount }) => ({ x: x.copyWithin(x.length - rowCount, 0, rowCount) }),
    computeLoss: ({ terms }) => sumStandardErrors({ terms: terms.slice(0, -1) }),
  }),
  createLinearCase("ols-narrow", [1_000_000, 20], olsDefinition),
  createLinearCase("ols-square", [5000, 1000], olsDefinition),
  createLinearCase("ols-robust", [100_000, 50], {
    peers: [createRPeer("sandwich", "robust"), createPythonPeer("statsmodels", "robust")],
    prepare: (x, y) => (options) => fitLinearRegression(x, y, { ...options, robust: true }),
    computeLoss: sumStandardErrors,
  }),
  createLinearCase("influence", [1_000_000, 20], {
    targetSpeedup: 2,
    peers: [createRPeer("R lm.influence", "row_influence")],
    prepare(x, y) {
      const model = fitLinearRegression(x, y);
      return (options) => influence(model, x, y, options);
    },
    computeLoss: ({ cooksDistance }) => computeSum(cooksDistance),
  }),
  createLinearCase("subsets", [1000, 35], subsetsDefinition),
  // On pure noise, branch and bound prunes the least.
  createLinearCase("subsets-noise", [1000, 35], {
    ...subsetsDefinition,
    transformData: ({ rows: rowCount }, seed) => ({ y: generateLinearData(rowCount, 1, seed + 1000).y }),
  }),
  createLinearCase("subsets-forward", [5000, 300], {
    ...subsetsDefinition,
    targetSpeedup: undefined,
    peers: [createRPeer("leaps", "forward")],
    prepare: (x, y) => (options) => bestSubsets(x, y, { ...options, method: "forward" }),
  }),
  createLinearCase("pcr-tall", [10_000, 100], pcrDefinition),
  createLinearCase("pcr-square", [1000, 500], pcrDefinition),
  createLinearCase("pcr-wide", [200, 5000], pcrDefinition),
  createLinearCase("lars-tall", [100_000, 200], larsDefinition),
  createLinearCase("lars-square", [2000, 500], larsDefinition),
  createLinearCase("lars-wide", [200, 10_000], larsDefinition),
  createLinearCase("vif", [100_000, 200], {
    peers: [createRPeer("R solve(cor(x))", "vif"), createPythonPeer("NumPy", "vif")],
    prepare: (x) => (options) => vif(x, options),
    computeLoss: computeSum,
  }),
  createLinearCase("box-cox", [100_000, 20], {
    peers: [createRPeer("MASS", "box_cox")],
    transformData: ({ y }) => ({ y: y.map((value) => Math.exp(value / 10)) }),
    prepare: (x, y) => (options) => boxCox(x, y, options),
    computeLoss: ({ profile }) => Math.max(...profile.logLikelihoods),
  }),
  createLinearCase("multiply", [1000, 1000], {
    peers: [createPythonPeer("NumPy", "multiply")],
    prepare: (x) => (options) => multiply(x, Matrix.fromColumnMajor(x.data, x.columns, x.rows), options),
    computeLoss: ({ data }) => computeSum(data),
  }),
  createLinearCase("qr", [20_000, 200], {
    peers: [createPythonPeer("NumPy", "qr")],
    prepare: (x) => (options) => qr(x, options),
    computeLoss: ({ r }) => computeSum(r.data.map(Math.abs)),
  }),
  createLinearCase("svd", [2000, 500], {
    peers: [createPythonPeer("NumPy", "svd")],
    prepare: (x) => (options) => svd(x, options),
    computeLoss: ({ values }) => computeSum(values),
  }),
  createLinearCase("eigen", [2000, 500], {
    peers: [createPythonPeer("NumPy", "eigen")],
    prepare(x) {
      const gram = crossProduct(x);
      return (options) => eigen(gram, options);
    },
    computeLoss: ({ values }) => values[0],
  }),
];
