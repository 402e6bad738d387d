import { elasticNetPath, type Family, fitElasticNet, Matrix, SparseMatrix } from "shrinkfit";
import { type Case, defineCase, type Peer } from "../support/case.ts";
import { encodeOneHotCsr, generateClickData, generateLinearData } from "../support/data.ts";

const ALPHA = 0.5;
const createGlmnetPeer = (entry: string) => ({
  name: entry.startsWith("cv") ? "cv.glmnet" : "glmnet",
  script: "penalized.R",
  entry,
});
const createScikitLearnPeer = (entry: string) => ({ name: "scikit-learn", script: "penalized.py", entry });

function computeStandardDeviation(values: Float64Array): number {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length);
}

function computeColumnStandardDeviations(x: Matrix | SparseMatrix): Float64Array {
  return Float64Array.from({ length: x.columns }, (_, column) => {
    if (x instanceof Matrix) return computeStandardDeviation(x.column(column));
    const density = (x.columnStarts[column + 1] - x.columnStarts[column]) / x.rows;
    return Math.sqrt(density * (1 - density));
  });
}

/** 100 log-spaced lambdas, from lambda max down to `lambdaMinRatio` times it. */
function computeLambdaGrid(
  x: Matrix | SparseMatrix,
  y: Float64Array,
  lambdaMinRatio: number,
  alpha = ALPHA,
  family?: Family,
): Float64Array {
  const [maxLambda] = elasticNetPath(x, y, { alpha, family, onProgress: () => false, threads: 1 }).lambdas;
  return Float64Array.from({ length: 100 }, (_, index) => maxLambda * lambdaMinRatio ** (index / 99));
}

function computeRowLosses(model, x: Matrix | SparseMatrix, y: Float64Array): Float64Array {
  if (model.family === "gaussian") return model.predict(x).map((mean, row) => (y[row] - mean) ** 2 / 2);
  if (model.family === "poisson") return model.predict(x).map((mean, row) => mean - y[row] * Math.log(mean));
  const distribution = model.predictDistribution(x);
  return y.map((label, row) => -Math.log(distribution.get(row, label)));
}

/** The mean objective over a path, from the models' own predictions. */
function computeMeanObjective(path, x: Matrix | SparseMatrix, y: Float64Array): number {
  const standardDeviations = computeColumnStandardDeviations(x);
  const objectives = Array.from(path.lambdas, (lambda: number, index) => {
    const model = path.model(index);
    const ridgeWeight = (1 - path.alpha) / 2 / (model.family === "gaussian" ? computeStandardDeviation(y) : 1);
    const coefficients = model.coefficients.data ?? model.coefficients;
    const magnitudes = coefficients.map((value, coefficientIndex) =>
      Math.abs(value * standardDeviations[coefficientIndex % x.columns]),
    );
    return (
      computeRowLosses(model, x, y).reduce((sum, loss) => sum + loss, 0) / y.length +
      lambda *
        magnitudes.reduce((sum, magnitude) => sum + path.alpha * magnitude + ridgeWeight * magnitude * magnitude, 0)
    );
  });
  return objectives.reduce((sum, objective) => sum + objective, 0) / objectives.length;
}

const toMatrix = ({ x, rows: rowCount, columns: columnCount }) => Matrix.fromColumnMajor(x, rowCount, columnCount);
const toSparse = ({ rows: rowCount, columns: columnCount, rowStarts, columnIndices }) =>
  SparseMatrix.fromCsr({
    rows: rowCount,
    columns: columnCount,
    rowStarts,
    columnIndices,
    values: new Float64Array(columnIndices.length).fill(1),
  });

interface ProblemShape {
  rows: number;
  columns: number;
  ratio: number;
  alpha?: number;
  correlation?: number;
  family?: Family;
}

function generateDenseData(
  { rows: rowCount, columns: columnCount, ratio, alpha = ALPHA, correlation, family }: ProblemShape,
  seed: number,
  scale: number,
) {
  const { labels, ...data } = generateLinearData(Math.round(rowCount * scale), columnCount, seed, correlation);
  const standardDeviation = computeStandardDeviation(data.y);
  const y = {
    gaussian: () => data.y,
    binomial: () => labels,
    multinomial: () =>
      data.y.map(
        (value) => [-0.8, -0.25, 0.25, 0.8].filter((threshold) => value > threshold * standardDeviation).length,
      ),
    poisson: () => data.y.map((value) => Math.floor(Math.exp(1 + (0.7 * value) / standardDeviation))),
  }[family ?? "gaussian"]();
  const folds = new Int32Array(data.rows).map((_, row) => 1 + (row % 10));
  return { ...data, y, folds, alpha, lambdas: computeLambdaGrid(toMatrix(data), y, ratio, alpha, family) };
}

function createPathCase(name: string, targetSpeedup: number, shape: ProblemShape, peers: Case["peers"]): Case {
  return defineCase({
    name,
    targetSpeedup,
    peers,
    generateData: (seed, scale) => generateDenseData(shape, seed, scale),
    prepare: (data) => (options) =>
      elasticNetPath(toMatrix(data), data.y, {
        ...options,
        alpha: data.alpha,
        family: shape.family,
        lambda: data.lambdas,
      }),
    computeLoss: (path, data) => computeMeanObjective(path, toMatrix(data), data.y),
  });
}

function createCrossValidationCase(
  name: string,
  targetSpeedup: number,
  shape: ProblemShape,
  peers: Case["peers"],
): Case {
  return defineCase({
    name,
    targetSpeedup,
    peers,
    generateData: (seed, scale) => generateDenseData(shape, seed, scale),
    prepare: (data) => (options) =>
      fitElasticNet(toMatrix(data), data.y, {
        ...options,
        family: shape.family,
        lambda: data.lambdas,
        folds: data.folds,
      }),
    computeLoss: (model) => Math.min(...model.cv.mean),
  });
}

function createSparseCase(name: string, targetSpeedup: number, family: Family, rowCount: number, peer: Peer): Case {
  return defineCase({
    name,
    targetSpeedup,
    peers: [peer],
    generateData(seed, scale) {
      const { codes, y } = generateClickData(Math.round(rowCount * scale), seed, 0);
      const { values: _ones, ...data } = encodeOneHotCsr(codes);
      return { ...data, y, alpha: ALPHA, lambdas: computeLambdaGrid(toSparse(data), y, 1e-2) };
    },
    prepare(data) {
      const x = toSparse(data);
      return (options) => elasticNetPath(x, data.y, { ...options, family, lambda: data.lambdas });
    },
    computeLoss: (path, data) => computeMeanObjective(path, toSparse(data), data.y),
  });
}

const tallShape = { rows: 100_000, columns: 200, ratio: 1e-3 };
const wideShape = { rows: 500, columns: 20_000, ratio: 1e-2 };

export const cases: Case[] = [
  createPathCase("path-tall", 2, tallShape, [createScikitLearnPeer("path"), createGlmnetPeer("path")]),
  createPathCase("path-square", 2, { rows: 5000, columns: 1000, ratio: 1e-3 }, [
    createGlmnetPeer("path"),
    createScikitLearnPeer("path"),
  ]),
  createPathCase("path-wide", 2, wideShape, [createGlmnetPeer("path")]),
  createCrossValidationCase("cv-tall", 30, tallShape, [createGlmnetPeer("cv"), createScikitLearnPeer("cv")]),
  createCrossValidationCase("cv-wide", 3, wideShape, [createGlmnetPeer("cv")]),
  defineCase({
    name: "cv-grid",
    targetSpeedup: 10,
    peers: [createGlmnetPeer("cv_grid")],
    generateData: (seed, scale) =>
      generateDenseData({ rows: 540, columns: 12, ratio: 1e-4, correlation: 0.9 }, seed, scale),
    prepare: (data) => (options) =>
      fitElasticNet(toMatrix(data), data.y, {
        ...options,
        alpha: Array.from({ length: 101 }, (_, index) => index / 100),
        folds: data.folds,
      }),
    computeLoss: (model) => Math.min(...model.cv.mean),
  }),
  createPathCase("logistic-path", 4, { ...tallShape, family: "binomial" }, [createGlmnetPeer("logistic")]),
  createSparseCase("logistic-sparse", 3, "binomial", 200_000, createGlmnetPeer("logistic")),
  createSparseCase("path-sparse", 0, "gaussian", 100_003, createGlmnetPeer("path")),
  createPathCase("path-collinear", 0, { rows: 3001, columns: 301, ratio: 1e-4, alpha: 1, correlation: 0.99 }, [
    createGlmnetPeer("path"),
  ]),
  createPathCase("ridge-wide", 0, { rows: 201, columns: 9001, ratio: 1e-2, alpha: 0 }, [createGlmnetPeer("path")]),
  createPathCase("logistic-wide", 0, { rows: 301, columns: 12_001, ratio: 1e-2, family: "binomial" }, [
    createGlmnetPeer("logistic"),
  ]),
  createPathCase("multinomial-path", 0, { rows: 10_001, columns: 61, ratio: 1e-3, family: "multinomial" }, [
    createGlmnetPeer("multinomial"),
  ]),
  createPathCase("poisson-path", 0, { rows: 30_001, columns: 151, ratio: 1e-3, family: "poisson" }, [
    createGlmnetPeer("poisson"),
  ]),
  createCrossValidationCase("cv-logistic", 0, { rows: 20_001, columns: 101, ratio: 1e-3, family: "binomial" }, [
    createGlmnetPeer("cv_logistic"),
  ]),
  createCrossValidationCase("cv-small", 0, { rows: 100, columns: 10, ratio: 1e-4 }, [createGlmnetPeer("cv_serial")]),
];
