// The host side of the SGD kernel: runs learners over the rows of one batch, one epoch at a time.
import { ShrinkfitError } from "../../core/errors.ts";
import { createIndexRange, type Random } from "../../core/random.ts";
import type { SharedFloat64Array, Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import type { SgdBatch } from "./batch.ts";
import type { BatchColumns } from "./column-scaling.ts";
import { kernel, Learner as LearnerFields, Replica, SgdProblem } from "./kernel.generated.ts";
import { type OptimizerState, SGD_LOSSES, type SgdLoss } from "./model.ts";
import { type PackedDesign, packDesign } from "./pack.ts";

/** The penalized loss to minimize. The weights have a mean near 1. */
export interface SgdObjective {
  readonly loss: SgdLoss;
  readonly lambda: number;
  readonly alpha: number;
  readonly weights?: Float64Array;
  /** Each class's fraction of the total weight; positive. */
  readonly classProportions: Float64Array;
}

/** A batch and its objective in kernel memory. */
export interface FitContext extends PackedDesign {
  readonly workspace: Workspace;
  readonly problem: Struct<SgdProblem>;
  readonly batch: SgdBatch;
  readonly columns: BatchColumns;
  readonly objective: SgdObjective;
  readonly outputCount: number;
}

/** One SGD run on a subset of a batch's rows. */
export interface Learner {
  readonly struct: Struct<LearnerFields>;
  /** One replica, or two that split the rows and are averaged after each segment of an epoch. */
  readonly replicas: readonly Struct<Replica>[];
  readonly coefficients: SharedFloat64Array;
  readonly averagedCoefficients: SharedFloat64Array;
  /** The number of row updates, including those of previous batches. */
  stepCount: number;
  /** The weight of the initial values in `averagedCoefficients`. */
  initialAverageWeight: number;
  /** A moving average of the squared loss gradient. */
  meanSquaredGradient: number;
  /** The progressive mean loss of the last epoch: each row is scored before its update. */
  loss: number;
}

/** A linear function of the design matrix for each output. */
export type LinearTerms = Pick<OptimizerState, "coefficients" | "intercepts">;

/** A column's initial (and maximum) learning rate, and the scale of its 1 / √count decay. */
const INITIAL_LEARNING_RATE = 0.05;
const LEARNING_RATE_SCALE = 0.5;
/** The hinge and Huber losses have margins of 1 where log-odds have several, and the Huber loss is steeper. */
const LEARNING_RATE_DIVISORS: Record<SgdLoss, number> = { log: 1, hinge: 4, modifiedHuber: 16 };
/** The maximum number of slot updates per task: some tens of milliseconds. */
const MAX_SEGMENT_WORK = 2e7;
/** With this many segments per epoch, averaging per segment is about as accurate as averaging per step. */
const TARGET_SEGMENT_COUNT = 128;
/** From this row count, a learner has two replicas. The choice never depends on the thread count. */
const MIN_ROWS_FOR_TWO_REPLICAS = 32_768;
const MAX_CHUNK_ROWS = 32;
const WINDOW_ROWS = 1024;

/** Copies a batch into kernel memory. */
export function createFitContext(
  workspace: Workspace,
  batch: SgdBatch,
  columns: BatchColumns,
  objective: SgdObjective,
): FitContext {
  const packedDesign = packDesign(workspace, columns, batch.rowCount);
  const { columnBySlot } = packedDesign;
  const totalRowCount = batch.initialState.rows + batch.rowCount;
  const nonzeroCounts = workspace.allocateFloat64(columnBySlot.length).fill(totalRowCount);
  const updateIntervals = workspace.allocateFloat64(columnBySlot.length);
  for (let slot = 0; slot < columnBySlot.length; slot++) {
    const column = columnBySlot[slot];
    if (column < 0) continue;
    nonzeroCounts[slot] = columns.history.counts[column];
    // A sparse column is penalized lazily: only at its nonzero rows, scaled by the mean interval between them.
    updateIntervals[slot] = slot < columns.denseColumns.length ? 1 : totalRowCount / nonzeroCounts[slot];
  }
  const { loss, lambda, alpha, weights } = objective;
  const outputCount = batch.initialState.predictor.intercepts.length;
  const problem = workspace.createStruct(SgdProblem, {
    design: packedDesign.struct,
    labels: workspace.allocateInt32(batch.labels),
    isWeighted: weights !== undefined,
    weights: workspace.allocateFloat64(weights ?? 0),
    lossId: SGD_LOSSES.indexOf(loss),
    outputCount,
    nonzeroCounts,
    updateIntervals,
    l1: lambda * alpha,
    l2: lambda * (1 - alpha),
    rowsPerWindow: WINDOW_ROWS,
  });
  return { ...packedDesign, workspace, problem, batch, columns, objective, outputCount };
}

function toSlotCoefficients(
  { workspace, columnBySlot, columns, outputCount }: FitContext,
  linearTerms: LinearTerms,
): SharedFloat64Array {
  const { centres: centers } = columns.history;
  const slotCount = columnBySlot.length;
  const scaledCoefficients = workspace.allocateFloat64(slotCount * outputCount + 1);
  for (let output = 0; output < outputCount; output++) {
    const coefficients = linearTerms.coefficients.subarray(output * centers.length);
    for (let slot = 0; slot < slotCount; slot++) {
      const column = columnBySlot[slot];
      if (column >= 0)
        scaledCoefficients[slot + output * slotCount] = coefficients[column] / columns.multipliers[column];
    }
    scaledCoefficients[(output + 1) * slotCount - 1] =
      linearTerms.intercepts[output] + computeScoreAtCenters(coefficients, centers);
  }
  return scaledCoefficients;
}

function computeScoreAtCenters(coefficients: Float64Array, centers: Float64Array): number {
  let sum = 0;
  for (let column = 0; column < centers.length; column++) sum += coefficients[column] * centers[column];
  return sum;
}

/** Writes the coefficients of the columns that have slots, in original units. */
function fromSlotCoefficients(
  { columnBySlot, columns, outputCount }: FitContext,
  scaledCoefficients: Float64Array,
  coefficients: Float64Array,
): LinearTerms {
  const { centres: centers } = columns.history;
  const slotCount = columnBySlot.length;
  const intercepts = new Float64Array(outputCount).map((_, output) => {
    const outputCoefficients = coefficients.subarray(output * centers.length);
    for (let slot = 0; slot < slotCount; slot++) {
      const column = columnBySlot[slot];
      if (column >= 0)
        outputCoefficients[column] = scaledCoefficients[slot + output * slotCount] * columns.multipliers[column] + 0;
    }
    return scaledCoefficients[(output + 1) * slotCount - 1] - computeScoreAtCenters(outputCoefficients, centers);
  });
  // A non-finite coefficient makes its intercept non-finite.
  if (intercepts.every(Number.isFinite)) return { coefficients, intercepts };
  throw new ShrinkfitError(
    "NUMERICAL_FAILURE",
    "SGD diverged: a coefficient is not finite. Rescale the most extreme weights or columns.",
  );
}

/** Creates a learner on `rowIndices`, initialized from the previous batch or else from the class proportions. */
export function createLearner(context: FitContext, rowIndices: Int32Array): Learner {
  const { workspace, outputCount, objective, columnBySlot } = context;
  const { predictor, descent } = context.batch.initialState;
  const { classProportions, weights, loss } = objective;
  const coefficients = toSlotCoefficients(context, descent);
  let { noise: meanSquaredGradient } = descent;
  if (descent.steps === 0) {
    const meanSquaredWeight = weights ? weights.reduce((sum, weight) => sum + weight * weight, 0) / weights.length : 1;
    meanSquaredGradient =
      (meanSquaredWeight * classProportions.reduce((sum, proportion) => sum + proportion * (1 - proportion), 0)) /
      classProportions.length;
    for (let output = 0; output < outputCount && loss === "log"; output++) {
      const odds =
        outputCount === 1 ? classProportions[1] / classProportions[0] : classProportions[output] * outputCount;
      coefficients[(output + 1) * columnBySlot.length - 1] = Math.log(odds);
    }
  }
  const averagedCoefficients = toSlotCoefficients(context, predictor);
  const rowsPerChunk = Math.ceil(Math.min(MAX_CHUNK_ROWS, rowIndices.length / 8192));
  const struct = workspace.createStruct(LearnerFields, {
    rowIndices: workspace.allocateInt32(rowIndices),
    rowCount: rowIndices.length,
    rowsPerChunk,
    averagedCoefficients,
    learningRates: workspace.allocateFloat64(columnBySlot.length),
    decayFactors: workspace.allocateFloat64(columnBySlot.length),
  });
  const l1StateLength = objective.lambda * objective.alpha > 0 ? coefficients.length : 0;
  const replicaCount = rowIndices.length < MIN_ROWS_FOR_TWO_REPLICAS ? 1 : 2;
  const replicas = Array.from({ length: replicaCount }, (_, replicaIndex) => {
    const chunkCount = Math.ceil((Math.ceil(rowIndices.length / rowsPerChunk) - replicaIndex) / replicaCount);
    return workspace.createStruct(Replica, {
      learner: struct,
      chunkIndices: workspace.allocateInt32(
        createIndexRange(chunkCount).map((chunkIndex) => chunkIndex * replicaCount + replicaIndex),
      ),
      chunkCount,
      coefficients: replicaIndex === 0 ? coefficients : workspace.allocateFloat64(coefficients),
      cumulativePenalties: workspace.allocateFloat64(l1StateLength),
      appliedPenalties: workspace.allocateFloat64(l1StateLength),
      scratch: workspace.allocateFloat64(2 * outputCount),
      window: workspace.allocateInt32(WINDOW_ROWS),
    });
  });
  return {
    struct,
    replicas,
    coefficients,
    averagedCoefficients,
    stepCount: descent.steps,
    initialAverageWeight: 1,
    meanSquaredGradient,
    loss: Number.NaN,
  };
}

/** Averaging visits every slot, so segments must be long enough to amortize it. */
function countSegments({ batch: { rowCount }, meanRowLength, columnBySlot, outputCount }: FitContext): number {
  const preferredSegmentCount = Math.min(
    TARGET_SEGMENT_COUNT,
    rowCount / 8,
    (rowCount * meanRowLength) / (16 * columnBySlot.length),
  );
  return Math.ceil(Math.max(preferredSegmentCount, (rowCount * meanRowLength * outputCount) / MAX_SEGMENT_WORK));
}

/** Runs one epoch of each learner, in a new random row order. `epoch` is 1-based. */
export function runEpoch(context: FitContext, learners: readonly Learner[], epoch: number, random: Random): void {
  const { workspace, problem, columnBySlot, outputCount } = context;
  const { averageReplicas, setLearningRates, trainSegment } = workspace.loadKernel(kernel);
  const divisor = LEARNING_RATE_DIVISORS[context.objective.loss];
  // Every row updates every dense column, so a higher rate would overfit a small batch within one epoch.
  const minInverseRate = divisor * (1 / INITIAL_LEARNING_RATE + context.columns.denseColumns.length);
  for (const { struct, replicas, meanSquaredGradient } of learners) {
    // Averaging two replicas halves each one's effective step.
    setLearningRates(
      problem,
      struct,
      minInverseRate / replicas.length,
      Math.sqrt(divisor * meanSquaredGradient * epoch) / LEARNING_RATE_SCALE / replicas.length,
    );
    for (const replica of replicas)
      replica.set({ randomState: Math.floor(random() * 2 ** 32), lossSum: 0, squaredGradientSum: 0 });
  }
  const addresses = learners.flatMap(({ replicas }) => replicas.map((replica) => replica.byteOffset));
  const segmentCount = countSegments(context);
  workspace.withScope(() => {
    problem.set({ replicaAddresses: workspace.allocateInt32(addresses), segmentCount });
    for (let segment = 0; segment < segmentCount; segment++) {
      problem.set({ segment });
      workspace.runParallel(trainSegment, problem, addresses.length);
      for (const learner of learners) {
        const { struct, replicas, stepCount } = learner;
        learner.stepCount += struct.get("rowCount") / segmentCount;
        // Step t has weight t³ in the average, which cancels gradient noise while discounting the early iterates.
        const averageDecay = (stepCount / learner.stepCount) ** 4;
        learner.initialAverageWeight *= averageDecay;
        averageReplicas(replicas[0], replicas[replicas.length - 1], columnBySlot.length * outputCount, averageDecay);
      }
    }
  });
  for (const learner of learners) {
    const rowCount = learner.struct.get("rowCount");
    const computeRowMean = (field: keyof Replica): number =>
      learner.replicas.reduce((sum, replica) => sum + replica.get(field), 0) / rowCount;
    learner.loss = computeRowMean("lossSum");
    learner.meanSquaredGradient +=
      (computeRowMean("squaredGradientSum") / outputCount - learner.meanSquaredGradient) *
      Math.min(1, (4 * rowCount) / learner.stepCount);
  }
}

/** A copy of a learner's state, outside kernel memory. */
export interface Snapshot extends Pick<OptimizerState, "steps" | "noise"> {
  readonly coefficients: Float64Array;
  readonly averagedCoefficients: Float64Array;
  readonly initialAverageWeight: number;
}

/** Copies a learner's state. */
export function takeSnapshot({
  coefficients,
  averagedCoefficients,
  stepCount,
  meanSquaredGradient,
  initialAverageWeight,
}: Learner): Snapshot {
  return {
    coefficients: new Float64Array(coefficients),
    averagedCoefficients: new Float64Array(averagedCoefficients),
    steps: stepCount,
    noise: meanSquaredGradient,
    initialAverageWeight,
  };
}

/** A snapshot in original units: the averaged coefficients for prediction, and the last iterate for continuation. */
export function toOriginalUnits(
  context: FitContext,
  snapshot: Snapshot,
): { linearTerms: LinearTerms; descent: OptimizerState } {
  const { predictor, descent } = context.batch.initialState;
  const { steps: stepCount, noise: meanSquaredGradient, initialAverageWeight } = snapshot;
  // Columns absent from this batch were not updated, but their averages still move toward their current values.
  const absentColumnAverages = new Float64Array(descent.coefficients.length);
  for (let index = 0; index < absentColumnAverages.length; index++) {
    const currentCoefficient = descent.coefficients[index];
    absentColumnAverages[index] =
      currentCoefficient + initialAverageWeight * (predictor.coefficients[index] - currentCoefficient);
  }
  // A coefficient that the L1 penalty set to 0 stays 0, whatever its average.
  const averagedCoefficients = snapshot.averagedCoefficients.map((average, index) =>
    snapshot.coefficients[index] === 0 ? 0 : average,
  );
  return {
    linearTerms: fromSlotCoefficients(context, averagedCoefficients, absentColumnAverages),
    descent: {
      ...fromSlotCoefficients(context, snapshot.coefficients, descent.coefficients.slice()),
      steps: stepCount,
      noise: meanSquaredGradient,
    },
  };
}
