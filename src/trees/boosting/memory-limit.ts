// Rejects a fit that would exceed kernel memory or the model size limit, before the work is done.
import { ShrinkfitError } from "../../core/errors.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { MAX_PAGE_COUNT, PAGE_BYTES } from "../../runtime/memory-map.ts";
import type { NumericColumn } from "../../table/column.ts";
import { MAX_SUBSET_SEARCH_LEVELS } from "../features/encoding.ts";
import { MAX_MODEL_BYTES, type Tree } from "../tree.ts";
import type { BoostingProblem } from "./objectives.ts";
import type { GbdtOptions } from "./options.ts";

const MAX_MEMORY_BYTES = MAX_PAGE_COUNT * PAGE_BYTES;
/** A row's weight, leaf and label. */
const ROW_BYTES = 7;
/** A row's score, gradient and hessian for one output. */
const OUTPUT_BYTES = 16;
/** Bins are stored both column-major and row-major. */
const BIN_COPY_COUNT = 2;
const SAMPLE_SIZE = 256;
const MAX_ROUND_COUNT = 1_000_000;
/** The heap size of a tree's array objects, and of the entries for one leaf and one split. */
const TREE_OVERHEAD_BYTES = 1500;
const LEAF_BYTES = 48;

/** Estimates a column's distinct value count from a sample. A mostly zero column counts as 1: it may be sparse. */
function estimateDistinctCount({ values }: NumericColumn): number {
  const sample = Array.from(
    { length: SAMPLE_SIZE },
    (_, index) => values[Math.floor((index * values.length) / SAMPLE_SIZE)],
  );
  return 2 * sample.filter((value) => value === 0).length < SAMPLE_SIZE ? new Set(sample).size : 1;
}

/** A lower bound on the bin bytes per row. Low-cardinality columns are packed into shared bytes. */
function estimateBinBytesPerRow({ dataset, objective, settings }: BoostingProblem): number {
  const { features, schema } = dataset.training;
  if (features instanceof SparseMatrix) return 0;
  return features.columns.reduce((byteCount, column, index) => {
    const distinctCount = schema.levels[index]?.length ?? estimateDistinctCount(column as NumericColumn);
    const hasStatistics = settings.categorical.has(index) && distinctCount > MAX_SUBSET_SEARCH_LEVELS;
    return byteCount + (hasStatistics ? objective.outputCount : Math.log2(distinctCount || 1) / 8);
  }, 0);
}

/** Throws if a lower bound on memory exceeds the kernels' address space. A fit near the limit fails during binning. */
export function assertFitsInMemory(problem: BoostingProblem): void {
  const { rowCount, training } = problem.dataset;
  const { outputCount } = problem.objective;
  const stateBytes = ROW_BYTES + OUTPUT_BYTES * outputCount;
  if (rowCount * (stateBytes + BIN_COPY_COUNT * outputCount * training.schema.names.length) <= MAX_MEMORY_BYTES) return;
  const rowBytes = Math.ceil(stateBytes + BIN_COPY_COUNT * estimateBinBytesPerRow(problem));
  if (rowCount * rowBytes <= MAX_MEMORY_BYTES) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `Boosting ${rowCount} rows${outputCount > 1 ? ` of ${outputCount} classes` : ""} needs at least ` +
      `${((rowCount * rowBytes) / 2 ** 30).toFixed(1)} GiB of working memory (${rowBytes} bytes per row), but the kernels can ` +
      `address only 4 GiB. Fit on a sample of well under ${Math.floor(MAX_MEMORY_BYTES / rowBytes)} rows, or train LightGBM ` +
      "on Spark and load its model with importLightGbm.",
  );
}

/** Throws if `maxRoundCount`, which is `rounds` or follows from `learningRate`, exceeds the limit. */
export function assertRoundCount(maxRoundCount: number, { rounds, learningRate }: GbdtOptions): void {
  if (maxRoundCount <= MAX_ROUND_COUNT) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    rounds === undefined
      ? `learningRate ${learningRate} needs up to ${maxRoundCount} rounds, and the limit is ${MAX_ROUND_COUNT}. Increase learningRate, or set rounds.`
      : `rounds must be at most ${MAX_ROUND_COUNT}; got ${rounds}.`,
  );
}

/** The approximate heap size of a boosted tree. */
export function estimateTreeBytes({ leafCover }: Tree): number {
  return TREE_OVERHEAD_BYTES + LEAF_BYTES * leafCover.length;
}

/** Throws if a model that takes `modelBytes` after `completedRoundCount` rounds would exceed the limit at `roundCount`. */
export function assertModelSize(modelBytes: number, completedRoundCount: number, roundCount: number): void {
  const finalBytes = (modelBytes * roundCount) / completedRoundCount;
  if (finalBytes <= MAX_MODEL_BYTES) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `A model of ${roundCount} rounds would take ${(finalBytes / 2 ** 30).toFixed(1)} GiB, and the limit is 2 GiB. ` +
      "Decrease rounds or maxLeaves, or increase learningRate.",
  );
}
