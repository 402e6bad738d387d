// Infers what rows with equal features are, from how their labels vary: less than by chance among copies, as by chance
// among independent events, and more than by chance where each outcome of a cell is one row with its count as weight.
import { createIndexRange } from "../core/random.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { TrainingRows } from "../model/training-rows.ts";
import { takeInt32 } from "../table/column.ts";
import { getKeyColumns, type KeyColumn, type Partition, partitionRows, sampleEqualRows } from "./equal-rows.ts";
import { countByCode } from "./folds.ts";

/** How the labels of some rows are distributed over the sets of rows with equal features. */
interface LabelAgreement {
  readonly rowIndices: Int32Array;
  /** By features, by label, and by both. */
  readonly sets: Partition;
  readonly labels: Partition;
  readonly outcomes: Partition;
  /** For each row, the row count of its set and of its outcome. */
  readonly setSizes: Int32Array;
  readonly outcomeSizes: Int32Array;
  readonly repeatedSetCount: number;
  /** The probability that two rows of one set have equal labels, averaged over the sets of at least 2 rows. */
  readonly observed: number;
  /** The probability that any two rows have equal labels. */
  readonly expected: number;
  /** The same among the sets of at least 2 rows. For independent rows it is a lower bound on the mean of `observed`. */
  readonly expectedInSets: number;
}

/** Larger data is first tested on a sample of about this many rows. */
const SAMPLE_ROW_COUNT = 2 ** 13;
/** Copies are ignored if they are less than this fraction of the rows of every class. */
const MIN_COPY_FRACTION = 0.025;
/** Below this `expected` agreement, y is continuous, so that independent rows seldom have equal values. */
const MAX_CONTINUOUS_AGREEMENT = 0.05;
/** Up to this size, a set of equal rows is plausibly one row's copies, and a copy strongly influences a fit to the set. */
const MAX_SMALL_SET_SIZE = 10;
/** The standard errors by which label agreement must fall short of chance for weights to be counts. */
const MIN_Z_SCORE = 3;
/** Fewer distinct rows are too few to tell copies from coincidences. */
const MIN_DISTINCT_ROW_COUNT = 20;

function getPartSizes({ ids }: Partition): Int32Array {
  return takeInt32(countByCode(ids), ids);
}

/** Undefined if no two rows have equal features. */
function measureAgreement(
  keyColumns: readonly KeyColumn[],
  target: KeyColumn,
  rowIndices: Int32Array,
): LabelAgreement | undefined {
  const sets = partitionRows(keyColumns, rowIndices);
  if (sets.count === rowIndices.length) return undefined;
  const labels = partitionRows([target], rowIndices);
  const outcomes = partitionRows([sets.ids, labels.ids], createIndexRange(rowIndices.length));
  const [setSizes, outcomeSizes] = [getPartSizes(sets), getPartSizes(outcomes)];
  const labelSetCounts = new Float64Array(labels.count);
  let [repeatedSetCount, agreementSum] = [0, 0];
  for (let index = 0; index < setSizes.length; index++) {
    if (setSizes[index] < 2) continue;
    repeatedSetCount += 1 / setSizes[index];
    labelSetCounts[labels.ids[index]] += 1 / setSizes[index];
    agreementSum += (outcomeSizes[index] - 1) / (setSizes[index] - 1) / setSizes[index];
  }
  const expected = countByCode(labels.ids).reduce((sum, size) => sum + (size / rowIndices.length) ** 2, 0);
  const expectedInSets = labelSetCounts.reduce((sum, count) => sum + (count / repeatedSetCount) ** 2, 0);
  const observed = agreementSum / repeatedSetCount;
  return {
    rowIndices,
    sets,
    labels,
    outcomes,
    setSizes,
    outcomeSizes,
    repeatedSetCount,
    observed,
    expected,
    expectedInSets,
  };
}

function computeFraction({ rowIndices }: LabelAgreement, isCounted: (index: number) => boolean): number {
  return rowIndices.reduce((count, _, index) => count + Number(isCounted(index)), 0) / rowIndices.length;
}

/**
 * Whether the weights are counts although cells repeat, as after dropping a key column. Importance weights are constant
 * within a class, and survey weights are unrelated to it.
 */
function hasRepeatedCells(agreement: LabelAgreement, weights: Float64Array): boolean {
  const { rowIndices, labels, setSizes, outcomeSizes } = agreement;
  const classSizes = countByCode(labels.ids);
  const [means, firstWeights] = [new Float64Array(labels.count), new Float64Array(labels.count)];
  const isVarying = new Uint8Array(labels.count);
  for (const [index, label] of labels.ids.entries()) {
    const weight = weights[rowIndices[index]];
    if (!Number.isInteger(weight)) return false;
    means[label] += weight / classSizes[label];
    firstWeights[label] ||= weight;
    isVarying[label] |= Number(weight !== firstWeights[label]);
  }
  if (isVarying.includes(0)) return false;
  if (computeFraction(agreement, (index) => setSizes[index] === labels.count * outcomeSizes[index]) > 0.9) return true;
  const rareLabel = means.indexOf(Math.min(...means));
  const unpairedFraction = computeFraction(
    agreement,
    (index) => labels.ids[index] === rareLabel && setSizes[index] === outcomeSizes[index],
  );
  return (
    Math.max(...means) > 2 * means[rareLabel] && unpairedFraction * rowIndices.length < 0.1 * classSizes[rareLabel]
  );
}

/** Whether each outcome of a cell is one weighted row. */
function hasOutcomeRows(agreement: LabelAgreement, weights?: Float64Array): boolean {
  const { observed, expected, expectedInSets, repeatedSetCount, sets, labels } = agreement;
  if (!weights || expected < MAX_CONTINUOUS_AGREEMENT || labels.count > 1 / MAX_CONTINUOUS_AGREEMENT) return false;
  // A set's agreement is from 0 to 1, so its standard deviation is at most 0.5.
  const isSignificant = expectedInSets - observed > (MIN_Z_SCORE * 0.5) / Math.sqrt(repeatedSetCount);
  const isSmallTable = observed === 0 && repeatedSetCount > sets.count / 3;
  return isSignificant || isSmallTable || hasRepeatedCells(agreement, weights);
}

/** The greatest common divisor of the outcomes' row counts, which exceeds 1 if all rows were copied alike. */
function findCommonCopyCount({ outcomeSizes }: LabelAgreement): number {
  const computeGcd = (first: number, second: number): number => (second ? computeGcd(second, first % second) : first);
  return outcomeSizes.reduce((divisor, size) => computeGcd(size, divisor));
}

/** Whether every event was copied alike, where equal features also occur by chance. Round counts are no evidence. */
function hasUniformCopies(agreement: LabelAgreement): boolean {
  const { outcomes, outcomeSizes } = agreement;
  const copyCount = findCommonCopyCount(agreement);
  return (
    copyCount > 1 &&
    outcomes.count >= MIN_DISTINCT_ROW_COUNT &&
    outcomeSizes.length <= MAX_SMALL_SET_SIZE * copyCount * outcomes.count &&
    new Set(outcomeSizes).size > 2
  );
}

/** Whether enough rows repeat, and their labels agree more than chance and a strong signal would explain. */
function hasExcessAgreement({ observed, expected, labels, outcomeSizes }: LabelAgreement): boolean {
  const isContinuous = expected < MAX_CONTINUOUS_AGREEMENT;
  if (observed < (isContinuous ? 4 * expected : (1 + expected) / 2)) return false;
  const classIds = isContinuous ? new Int32Array(outcomeSizes.length) : labels.ids;
  const copyCounts = new Float64Array(labels.count);
  for (let index = 0; index < classIds.length; index++) copyCounts[classIds[index]] += 1 - 1 / outcomeSizes[index];
  return countByCode(classIds).some((size, label) => copyCounts[label] > Math.max(1.5, MIN_COPY_FRACTION * size));
}

/**
 * Whether new rows would mostly differ from the training rows. If not, as with one id column that determines y, equal
 * rows are independent events, and a model should be rewarded for memorizing them.
 */
function areNewRowsDistinct({ features }: TrainingRows, { rowIndices, sets }: LabelAgreement): boolean {
  if (sets.count < MIN_DISTINCT_ROW_COUNT) return false;
  const hasFewRepeats = rowIndices.length <= MAX_SMALL_SET_SIZE * sets.count;
  if (features instanceof SparseMatrix) return features.values.length > features.rows;
  let [combinationCount, hasIdColumn] = [1, false];
  for (const column of getKeyColumns(features)) {
    const valueCount = partitionRows([column], rowIndices).count;
    const isIdentifying = valueCount > sets.count / 2;
    if (isIdentifying && column.some((value) => value % 1)) return true;
    combinationCount *= valueCount;
    hasIdColumn ||= isIdentifying;
  }
  return combinationCount > 2 * sets.count && (hasFewRepeats || !hasIdColumn);
}

/** Each row's number among the rows of its outcome, divided by `runLength` and rounded down. */
function numberOutcomeRuns({ ids, count }: Partition, runLength: number): Int32Array {
  const seenCounts = new Int32Array(count);
  return ids.map((outcome) => seenCounts[outcome]++ / runLength);
}

/** The rows that must stay together, if any are copies. */
function findCopies(rows: TrainingRows, agreement: LabelAgreement): Int32Array | undefined {
  const { rowIndices, sets, outcomes, setSizes, outcomeSizes, expected } = agreement;
  const copyCount = findCommonCopyCount(agreement);
  if (hasExcessAgreement(agreement) && areNewRowsDistinct(rows, agreement)) {
    if (expected < MAX_CONTINUOUS_AGREEMENT) return outcomes.ids;
    // A large set with mixed labels consists of independent events.
    const keys = rowIndices.map((row) =>
      setSizes[row] > Math.max(outcomeSizes[row], MAX_SMALL_SET_SIZE * copyCount) ? ~row : sets.ids[row],
    );
    return partitionRows([keys], rowIndices).ids;
  }
  if (!hasUniformCopies(agreement)) return undefined;
  return partitionRows([outcomes.ids, numberOutcomeRuns(outcomes, copyCount)], rowIndices).ids;
}

function inferRepeats(rows: TrainingRows): Pick<TrainingRows, "counts" | "cellIds" | "unitIds"> | undefined {
  const { rowCount, weights, groups, offset } = rows;
  if (rows.counts || (groups && !weights)) return undefined;
  const keyColumns = [...getKeyColumns(rows.features), ...[groups, offset].filter((column) => column !== undefined)];
  const { column } = rows.target;
  const target = column.type === "text" ? column.codes : column.values;
  if (rowCount > 2 * SAMPLE_ROW_COUNT) {
    const sampledRows = sampleEqualRows(keyColumns, rowCount, SAMPLE_ROW_COUNT);
    const sample = measureAgreement(keyColumns, target, sampledRows);
    const isSuspect =
      sample && (hasOutcomeRows(sample, weights) || hasExcessAgreement(sample) || hasUniformCopies(sample));
    if (!isSuspect) return undefined;
  }
  const agreement = measureAgreement(keyColumns, target, createIndexRange(rowCount));
  if (!agreement) return undefined;
  if (hasOutcomeRows(agreement, weights)) {
    const { sets, outcomes, rowIndices } = agreement;
    const cellIds = partitionRows([sets.ids, numberOutcomeRuns(outcomes, 1)], rowIndices).ids;
    // Fractional weights cannot be divided into trials, but the outcomes of a cell must still stay together.
    return weights?.every(Number.isSafeInteger) ? { counts: weights, cellIds } : { unitIds: cellIds };
  }
  return groups ? undefined : { unitIds: findCopies(rows, agreement) };
}

/** Adds `counts` and `cellIds` if the weights count the outcomes of cells, or `unitIds` if some rows are copies. */
export function detectRepeats<Rows extends TrainingRows>(rows: Rows): Rows {
  return rows.areRepeatsDetected ? rows : { ...rows, ...inferRepeats(rows), areRepeatsDetected: true };
}
