// The solver's state, one struct per responsibility. Coefficients stay in original units: standardization only rescales
// the penalty. A flat index is `output × columnCount + column`.

import { GramJob } from "../../design/kernel/gram-tasks";
import { LossRows } from "../../loss/kernel/loss-rows";
import { RiskSets } from "../../loss/kernel/risk-sets";
import { Span } from "../../runtime/kernel/span";
import { Coordinate } from "./coordinate";
import { PenaltyState } from "./penalty";
import { Problem } from "./problem";

/** The centering and scaling of each column, on one solver's training rows. */
@unmanaged
export class ColumnScaling {
  means!: Span<f64>;
  /** Normalizes KKT violations. A column with scale 0 is excluded. */
  scales!: Span<f64>;
}

/** The coefficients that may be non-zero, and vectors indexed by them. */
@unmanaged
export class WorkingSet {
  size!: i32;
  /** Sparse: the number of stored entries in its columns. */
  entryCount!: f64;
  coordinates!: Span<u8>;
  coefficients!: Span<f64>;
  /** Of the loss, or of its quadratic model. */
  negativeGradient!: Span<f64>;
  /** By flat index. */
  isMember!: Span<u8>;
}

/** The KKT check of the coefficients outside the working set. */
@unmanaged
export class Screening {
  /** Whether all columns join the working set at the start, which saves passes over tall data. */
  isDisabled!: bool;
  /** By flat index: the negative loss gradient at the current and at the previous lambda. */
  gradient!: Span<f64>;
  previousGradient!: Span<f64>;
  /** For a non-quadratic loss: the change of `previousGradient` from the lambda before. */
  previousGradientDeltas!: Span<f64>;
  /** Whether the last evaluation also computed `gradient` outside the working set. */
  hasFullGradient!: bool;
  /** During a scan of the columns: the output, and its residuals' sum and quantized copy. */
  scanOutput!: i32;
  residualSum!: f64;
  quantizedResiduals!: Span<i16>;
  residualQuantizationStep!: f64;
  quantizationErrorBound!: f64;
}

/** The second derivatives of the quadratic model. */
@unmanaged
export class HessianCache {
  /** The Hessian of the first `cachedSize` coordinates. Used while the working set's size is at most `gramCapacity`. */
  gram!: Span<f64>;
  gramStride!: i32;
  gramCapacity!: i32;
  cachedSize!: i32;
  /** Extra Newton steps attributed to a stale Hessian. */
  staleStepCount!: i32;
  /** The number of Hessian-vector products at this lambda. */
  productCount!: i32;
  /** Whether some lambda of this path needed many products, as it does with near-duplicate columns. */
  isIllConditioned!: bool;
  /** `lossRows.curvatures` at the time that the model was built. */
  modelCurvature!: Span<f64>;
  /** For a global loss: `lossRows.riskSets` at that time. */
  modelRiskSets!: RiskSets;
  /** Per thread: scratch for a group of weighted columns. */
  panels!: Span<f64>;
  /** Only if `problem.usesBlocks`. */
  blockGramJob!: GramJob;
  /** The row range being accumulated into `gram`. */
  tileStart!: i32;
  tileEnd!: i32;
}

/** The outer iteration. */
@unmanaged
export class ProxNewton {
  /** Whether the loss is quadratic, so that its model is exact. */
  isQuadratic!: bool;
  /** Per output: the intercept's initial value. If absent, it is 0. */
  initialIntercepts!: Span<f64>;
  /** Whether the last step was halved. A concave penalty then keeps its tangent, which guarantees a descent direction. */
  hasBacktracked!: bool;
  /** Half the mean deviance at the last evaluation. */
  loss!: f64;
  validationLoss!: f64;
}

/** The vectors of coordinate descent and conjugate gradient, indexed like the working set. */
@unmanaged
export class Descent {
  direction!: Span<f64>;
  /** The Hessian times `direction`. */
  hessianProduct!: Span<f64>;
  preconditionedResidual!: Span<f64>;
}

/** The convergence criterion. */
@unmanaged
export class KktCriterion {
  /** The `tolerance` option. */
  relativeTolerance!: f64;
  /** Converts lambda to the scale of violations. */
  lambdaScale!: f64;
  /** The magnitude of a row's gradient, for estimating rounding error. */
  gradientScale!: f64;
  /** The maximum KKT violation at convergence, and the violation attributable to rounding error. */
  tolerance!: f64;
  roundingError!: f64;
  /** The factor by which whitening a group can amplify an error in the gradient; otherwise 1. */
  errorScale!: f64;
}

/** Cross-products of the columns and y (which replaces the intercept column), divided by the total weight. */
@unmanaged
export class MomentBuffers {
  training!: Span<f64>;
  validation!: Span<f64>;
  /** Per column. */
  coefficientScratch!: Span<f64>;
  gradientScratch!: Span<f64>;
}

/** Scratch for passes over the rows. */
@unmanaged
export class RowBuffers {
  /** Per row and output. */
  deltas!: Span<f64>;
  /** Whether the operand of the current pass is `coefficients`, rather than `direction`. */
  isEvaluating!: bool;
  /** Whether the current job's tasks compute the scores, and whether they multiply the residuals by the columns. */
  computesScores!: bool;
  computesProducts!: bool;
  /** The operand by flat index, and its centering term per output. */
  scatteredVector!: Span<f64>;
  shifts!: Span<f64>;
  /** The partial result of each row block. */
  partialSums!: Span<f64>;
  partialStride!: i32;
}

/** Incremental evaluation on the float32 copy. */
@unmanaged
export class Float32Gradient {
  /** The gradient at the last evaluation, and its error bound on the scale of KKT violations. */
  evaluatedGradient!: Span<f64>;
  errorBound!: f64;
  /** A bound on a row's curvature, or its typical value where there is no bound. */
  curvatureScale!: f64;
  /** The coefficient deltas since the last evaluation, by flat index. */
  deltas!: Span<f32>;
  /** Per thread. */
  scratch!: Span<f32>;
}

/** The results of the lambdas solved so far. */
@unmanaged
export class PathResults {
  /** The lambda at which the first penalized column enters a lasso. */
  lambdaMax!: f64;
  previousLambda!: f64;
  secondPreviousLambda!: f64;
  /** The ratio by which the last warm start extrapolated. */
  previousStepRatio!: f64;
  nullLoss!: f64;
  /** Per lambda. */
  losses!: Span<f64>;
  validationLosses!: Span<f64>;
  converged!: Span<u8>;
}

/** The state of one regularization path: on all rows, or on one fold's training rows. */
@unmanaged
export class SolverState {
  problem!: Problem;
  /** Whether this fit runs on the calling thread and distributes its tasks to the workers. */
  isParallel!: bool;
  taskFunction!: u32;
  scaling!: ColumnScaling;
  penalty!: PenaltyState;
  workingSet!: WorkingSet;
  screening!: Screening;
  hessian!: HessianCache;
  newton!: ProxNewton;
  descent!: Descent;
  kkt!: KktCriterion;
  float32!: Float32Gradient;
  results!: PathResults;
  /** Only if `problem.usesMoments`. */
  momentBuffers!: MomentBuffers;
  /** Only otherwise. Each weight vector sums to 1, and is 0 where the other is not. */
  lossRows!: LossRows;
  rowBuffers!: RowBuffers;
}

/** A coordinate's flat index. */
// @inline
export function getFlatIndex(state: SolverState, coordinate: Coordinate): i32 {
  return coordinate.output * state.problem.columnCount + coordinate.column;
}

/** Whether the working set's Hessian is stored as a matrix, rather than applied matrix-free. */
// @inline
export function usesGramMatrix(state: SolverState): bool {
  return state.workingSet.size <= state.hessian.gramCapacity;
}
