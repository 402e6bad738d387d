// Solvers that iterate over the rows. A split is a training and a validation weight vector, so no row is copied.

import { createIndexRange } from "../core/random.ts";
import { isStoredSparse } from "../design/column-storage.ts";
import type { SharedFloat64Array } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import { type RowSubset, scatterWeights, sumWeights } from "../validation/splits.ts";
import type { RowData } from "./data.ts";
import { ColumnSumsJob, kernel } from "./kernel.generated.ts";
import { type LoadedRows, loadRows } from "./load-rows.ts";
import { PathSolver, type PathSolvers, type SolverConfig } from "./path-solver.ts";
import type { TrainingStatistics } from "./training-statistics.ts";

/** Limits the Gram matrices of all solvers to 1 GiB in total. */
const MAX_GRAM_ENTRIES = 2 ** 27;
/** Up to this coefficient count, a Gram matrix of all columns is cheaper than the passes that screening needs. */
const MAX_UNSCREENED_COEFFICIENTS = 512;
/** A variance below this fraction of the mean square is rounding error. */
const MIN_RELATIVE_VARIANCE = 1e-13;

/** Each row's weight in `subset` over `divisor`, which defaults to their sum; and that sum. */
function loadWeights(
  workspace: Workspace,
  rowCount: number,
  subset: RowSubset,
  divisor?: number,
): [SharedFloat64Array, number] {
  const weights = workspace.allocateFloat64(rowCount);
  const totalWeight = sumWeights(subset);
  scatterWeights(subset, weights);
  for (let row = 0; row < rowCount; row++) weights[row] /= divisor ?? totalWeight;
  return [weights, totalWeight];
}

function computeStandardDeviation(mean: number, meanSquare: number): number {
  const variance = meanSquare - mean * mean;
  return variance > MIN_RELATIVE_VARIANCE * meanSquare ? Math.sqrt(variance) : 0;
}

/** Two values per column: its weighted sum, and its weighted sum of squares. */
function sumColumns(workspace: Workspace, loadedRows: LoadedRows, weights: SharedFloat64Array): ArrayLike<number> {
  const { problem, origins, entryCount, blocks } = loadedRows;
  const columnCount = origins.length + 1;
  if (blocks) {
    const gram = blocks.computeGram(weights);
    return [...origins.keys()].flatMap((feature) => [gram.get(0, feature + 1), gram.get(feature + 1, feature + 1)]);
  }
  return workspace.withScope(() => {
    const sums = workspace.allocateFloat64(2 * columnCount);
    const columnsPerTask = Math.ceil(columnCount / Math.min(64, Math.ceil((entryCount + 1) / 2 ** 16)));
    const job = workspace.createStruct(ColumnSumsJob, { problem, weights, sums, columnsPerTask });
    workspace.runParallel(workspace.loadKernel(kernel).sumColumns, job, Math.ceil(columnCount / columnsPerTask));
    return sums.slice();
  });
}

function computeColumnStatistics(
  workspace: Workspace,
  loadedRows: LoadedRows,
  weights: SharedFloat64Array,
  data: RowData,
): Pick<TrainingStatistics, "means" | "standardDeviations"> {
  const { origins } = loadedRows;
  const sums = sumColumns(workspace, loadedRows, weights);
  const [means, standardDeviations] = [origins.slice(), origins.slice()];
  for (let feature = 0; feature < origins.length; feature++) {
    if (!Number.isFinite(sums[2 * feature + 1])) data.throwNonFiniteError();
    means[feature] = sums[2 * feature];
    standardDeviations[feature] = computeStandardDeviation(sums[2 * feature], sums[2 * feature + 1]);
  }
  return { means, standardDeviations };
}

function computeGradientScale(
  config: SolverConfig,

  data: RowData,
  origin: number,
  weights: SharedFloat64Array,
): number {
  let [mean, meanSquare] = [0, 0];
  for (let row = 0; row < data.response.length; row++) {
    const value = data.response[row] - origin;
    mean += weights[row] * value;
    meanSquare += weights[row] * value * value;
  }
  if (!Number.isFinite(meanSquare)) data.throwNonFiniteError();
  const standardDeviation = config.hasIntercept ? computeStandardDeviation(mean, meanSquare) : Math.sqrt(meanSquare);
  return config.loss.getGradientScale(mean, standardDeviation);
}

/** The loss's baseline, if it is finite. From 0, Newton's method under a log link takes about |ln mean(y)| steps. */
function loadInitialIntercepts(
  workspace: Workspace,
  { loss, outputCount }: SolverConfig,
  data: RowData,
  weights: SharedFloat64Array,
  responseOrigin: number,
): SharedFloat64Array | undefined {
  if (loss.isQuadratic) return undefined;
  const baseline = loss.computeBaseline({ values: data.response, outputCount }, weights, data.offset);
  return baseline.every(Number.isFinite)
    ? workspace.allocateFloat64(baseline.map((score) => score - responseOrigin))
    : undefined;
}

/** The largest working set size for which a Gram matrix is faster than matrix-free products. */
function chooseGramCapacity(
  config: SolverConfig,
  { rowCount, entryCount, blocks }: LoadedRows,
  isSparse: boolean,
  solverCount: number,
): number {
  if (blocks) return blocks.columnCount;
  const breakEvenSize = isSparse
    ? Math.min(2 * Math.sqrt(entryCount), config.loss.isQuadratic && config.featureCount < 1024 ? 1024 : 256)
    : Math.min(2 * rowCount * config.outputCount, 4096);
  const memoryLimitedSize = Math.sqrt(MAX_GRAM_ENTRIES / solverCount);
  return Math.floor(
    Math.min((config.featureCount + 1) * config.outputCount, Math.max(32, breakEvenSize), memoryLimitedSize),
  );
}

/** Loads the rows, and creates the full-data solver and one solver per fold. */
export function createRowSolvers(
  workspace: Workspace,
  config: SolverConfig,

  data: RowData,
): PathSolvers {
  const { featureCount, outputCount } = config;
  const loadedRows = loadRows(workspace, config, data);
  const { problem, rowCount, origins, response, responseOrigin } = loadedRows;
  const isSparse = isStoredSparse(data.design);
  const foldCount = data.splits?.splitCount ?? 0;
  const coefficientCount = (featureCount + 1) * outputCount;
  const gramCapacity = chooseGramCapacity(config, loadedRows, isSparse, foldCount + 1);
  const curvatureBound = config.loss.getCurvatureBound({ values: data.response, outputCount });

  function createPathSolver(fold: number): PathSolver {
    const split = fold < 0 ? undefined : data.splits?.createSplit(fold);
    const training = split?.training ?? { rowIndices: createIndexRange(data.response.length), weights: data.weights };
    const [weights, trainingWeight] = loadWeights(workspace, rowCount, training);
    // A global loss is validated on the union of both sides, whose weights must therefore have one unit.
    const validationDivisor = config.loss.coupling === "global" ? trainingWeight : undefined;
    const [validationWeights, validationWeight] = split
      ? loadWeights(workspace, rowCount, split.validation, validationDivisor)
      : [undefined, 0];
    const statistics: TrainingStatistics = {
      ...computeColumnStatistics(workspace, loadedRows, weights, data),
      origins,
      responseOrigin,
      gradientScale: computeGradientScale(config, data, responseOrigin, weights),
      trainingWeight,
      validationWeight,
    };
    return new PathSolver(workspace, config, statistics, {
      problem,
      isParallel: !split,
      gramCapacity,
      rows: {
        response,
        weights,
        validationWeights,
        scores: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, rowCount * outputCount),
        initialIntercepts: loadInitialIntercepts(workspace, config, data, weights, responseOrigin),
        curvatureScale: curvatureBound ?? statistics.gradientScale,
        riskSets: data.riskSets,
        gramSums: loadedRows.blocks?.createGramSums(!split),
        isScreeningDisabled:
          coefficientCount === gramCapacity && coefficientCount <= Math.min(MAX_UNSCREENED_COEFFICIENTS, rowCount),
      },
    });
  }

  return {
    fullDataSolver: createPathSolver(-1),
    foldSolvers: Array.from({ length: foldCount }, (_, fold) => createPathSolver(fold)),
  };
}
