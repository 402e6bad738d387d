// Penalized fits on tables, survival data and groups. A path's loss is its mean fraction of unexplained deviance.
import { type ElasticNetPath, elasticNetPath, fitElasticNet, Matrix } from "shrinkfit";
import { createGenerator } from "../../test/support/random.ts";
import { type Case, defineCase } from "../support/case.ts";
import { generateLinearData } from "../support/data.ts";
import { createFeatureTable, generateTableData } from "../support/table-data.ts";

const createGlmnetPeer = (entry: string) => ({ name: "glmnet", script: "penalized-extensions.R", entry });
const stopAtFirstLambda = { onProgress: () => false, threads: 1 };

/** 100 log-spaced lambdas, from the first of `path` down to `lambdaMinRatio` times it. */
function computeLambdaGrid({ lambdas }: ElasticNetPath, lambdaMinRatio: number): Float64Array {
  return Float64Array.from({ length: 100 }, (_, index) => lambdas[0] * lambdaMinRatio ** (index / 99));
}

function computeUnexplainedDeviance({ devianceExplained }: ElasticNetPath): number {
  return 1 - devianceExplained.reduce((sum, value) => sum + value, 0) / devianceExplained.length;
}

function createTableSearchCase(name: string, family: "gaussian" | "binomial"): Case {
  return defineCase({
    name,
    peers: [],
    generateData: (seed, scale) => generateTableData(Math.round(500_000 * scale), seed),
    prepare(data) {
      const x = createFeatureTable(data);
      return (options) => fitElasticNet(x, family === "binomial" ? data.labels : data.y, { family, ...options });
    },
    computeLoss: (model) => Math.min(...model.cv.mean),
  });
}

export const cases: Case[] = [
  defineCase({
    name: "table-path",
    targetSpeedup: 12,
    peers: [createGlmnetPeer("table_path")],
    generateData(seed, scale) {
      const data = generateTableData(Math.round(500_000 * scale), seed);
      const path = elasticNetPath(createFeatureTable(data), data.labels, { family: "binomial", ...stopAtFirstLambda });
      return { ...data, lambdas: computeLambdaGrid(path, 1e-4) };
    },
    prepare(data) {
      const x = createFeatureTable(data);
      return (options) => elasticNetPath(x, data.labels, { family: "binomial", lambda: data.lambdas, ...options });
    },
    computeLoss: computeUnexplainedDeviance,
  }),
  createTableSearchCase("table-cv", "binomial"),
  createTableSearchCase("table-cv-gaussian", "gaussian"),
  defineCase({
    name: "cox-path",
    targetSpeedup: 3,
    peers: [createGlmnetPeer("cox_path")],
    generateData(seed, scale) {
      const { x, y, rows, columns } = generateLinearData(Math.round(50_000 * scale), 100, seed);
      const { uniform } = createGenerator(seed + 1);
      const rootMeanSquare = Math.sqrt(y.reduce((sum, value) => sum + value * value, 0) / rows);
      // Whole days, so that most times are tied.
      const times = y.map((value) => Math.ceil(-100 * Math.log(1 - uniform()) * Math.exp(-value / rootMeanSquare)));
      const events = y.map(() => Number(uniform() < 0.7));
      const options = { family: "cox", event: events, ...stopAtFirstLambda } as const;
      const lambdas = computeLambdaGrid(elasticNetPath(Matrix.fromColumnMajor(x, rows, columns), times, options), 1e-3);
      return { x, rows, columns, times, events, lambdas };
    },
    prepare({ x, rows, columns, times, events, lambdas }) {
      const matrix = Matrix.fromColumnMajor(x, rows, columns);
      return (options) => elasticNetPath(matrix, times, { family: "cox", event: events, lambda: lambdas, ...options });
    },
    computeLoss: computeUnexplainedDeviance,
  }),
  defineCase({
    name: "group-path",
    targetSpeedup: 10,
    peers: [{ name: "grpreg", script: "grpreg.R", entry: "group_path" }],
    generateData(seed, scale) {
      const { x, y, rows, columns } = generateLinearData(Math.round(20_000 * scale), 500, seed);
      const groups = new Int32Array(columns).map((_, column) => 1 + Math.floor(column / 5));
      const options = { penalty: "group", featureGroups: groups, ...stopAtFirstLambda } as const;
      const lambdas = computeLambdaGrid(elasticNetPath(Matrix.fromColumnMajor(x, rows, columns), y, options), 1e-3);
      return { x, y, rows, columns, groups, lambdas };
    },
    prepare({ x, y, rows, columns, groups, lambdas }) {
      const matrix = Matrix.fromColumnMajor(x, rows, columns);
      return (options) =>
        elasticNetPath(matrix, y, { penalty: "group", featureGroups: groups, lambda: lambdas, ...options });
    },
    computeLoss: computeUnexplainedDeviance,
  }),
];
