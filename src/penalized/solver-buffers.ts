// Allocates the structs of the kernel's `SolverState`, with the lengths that the kernel reports.
import type { GramSums } from "../design/gram-sums.ts";
import type { LoadedResponse } from "../loss/load-response.ts";
import { loadRiskSets, type RiskSetLayout } from "../loss/risk-sets.ts";
import type { SharedFloat64Array, Struct } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import {
  BufferSizes,
  Descent,
  Float32Gradient,
  GramJob,
  HessianCache,
  kernel,
  LossRows,
  MomentBuffers,
  type Problem,
  RiskSets,
  RowBuffers,
  Screening,
  type SolverState,
  WorkingSet,
} from "./kernel.generated.ts";

/** Keeps the quadratic model strictly convex where probabilities reach 0 or 1. */
const MIN_CURVATURE = 1e-12;

/** The data of a solver on rows. */
export interface RowInput {
  readonly response: LoadedResponse;
  readonly weights: SharedFloat64Array;
  readonly validationWeights?: SharedFloat64Array;
  /** Receives the rows × outputs scores at the last lambda. */
  readonly scores: SharedFloat64Array;
  /** A bound on a row's curvature, or its typical value where there is no bound. */
  readonly curvatureScale: number;
  readonly isScreeningDisabled: boolean;
  readonly riskSets?: RiskSetLayout;
  /** Only for a design matrix in row blocks. */
  readonly gramSums?: GramSums;
  /** Per output. Default 0. */
  readonly initialIntercepts?: SharedFloat64Array;
}

/** The data of one solver: either `rows` or `moments`. */
export interface SolverInput {
  readonly problem: Struct<Problem>;
  readonly isParallel: boolean;
  readonly gramCapacity: number;
  readonly rows?: RowInput;
  readonly moments?: { readonly training: SharedFloat64Array; readonly validation?: SharedFloat64Array };
}

/** The parts of a solver's state that only the kernel writes. */
export type SolverBuffers = Partial<SolverState> & Pick<SolverState, "workingSet">;

/** Allocates a solver's scratch. If `isQuadratic`, the row curvatures are the weights, and need no buffers. */
export function allocateSolverBuffers(workspace: Workspace, input: SolverInput, isQuadratic: boolean): SolverBuffers {
  const { problem, isParallel, gramCapacity, rows, moments } = input;
  const sizes = workspace.createStruct(BufferSizes, {});
  workspace.loadKernel(kernel).computeBufferSizes(problem, gramCapacity, isParallel ? workspace.threadCount : 1, sizes);
  const vectorLength = sizes.get("coefficientVector");
  const allocateBuffer = (length: number): SharedFloat64Array =>
    workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, length);
  // A global loss does not write the padding row.
  const allocateRowValues = (length: number): SharedFloat64Array => allocateBuffer(length).fill(0, -1);
  const allocateRiskSets = () =>
    rows?.riskSets && workspace.createStruct(RiskSets, loadRiskSets(workspace, rows.riskSets));
  const allocateCurvatures = ({ weights }: RowInput, length: number): SharedFloat64Array =>
    isQuadratic ? weights : allocateRowValues(length);

  return {
    workingSet: workspace.createStruct(WorkingSet, {
      coordinates: workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, sizes.get("coordinates")),
      coefficients: allocateBuffer(vectorLength),
      negativeGradient: allocateBuffer(vectorLength),
      isMember: workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, vectorLength),
    }),
    screening: workspace.createStruct(Screening, {
      isDisabled: rows?.isScreeningDisabled,
      gradient: workspace.allocateFloat64(vectorLength),
      previousGradient: workspace.allocateFloat64(vectorLength),
      previousGradientDeltas: isQuadratic ? undefined : workspace.allocateFloat64(vectorLength),
      quantizedResiduals:
        rows && workspace.allocateUninitialized(Int16Array<SharedArrayBuffer>, sizes.get("quantizedResiduals")),
    }),
    descent: workspace.createStruct(Descent, {
      direction: allocateBuffer(vectorLength),
      hessianProduct: allocateBuffer(vectorLength),
      preconditionedResidual: allocateBuffer(vectorLength),
    }),
    hessian: workspace.createStruct(HessianCache, {
      gram: allocateBuffer(sizes.get("gram")),
      gramStride: sizes.get("gramStride"),
      gramCapacity,
      modelCurvature: rows && allocateCurvatures(rows, sizes.get("rowScratch")),
      modelRiskSets: allocateRiskSets(),
      blockGramJob:
        rows?.gramSums && workspace.createStruct(GramJob, { accumulator: rows.gramSums.struct, blockStep: 1 }),
      panels: rows && allocateBuffer(sizes.get("panels")),
    }),
    float32: workspace.createStruct(
      Float32Gradient,
      problem.get("hasFloat32Copy")
        ? {
            curvatureScale: rows?.curvatureScale,
            evaluatedGradient: allocateBuffer(vectorLength),
            deltas: workspace.allocateUninitialized(Float32Array<SharedArrayBuffer>, vectorLength),
            scratch: workspace.allocateUninitialized(Float32Array<SharedArrayBuffer>, sizes.get("float32Scratch")),
          }
        : {},
    ),
    momentBuffers:
      moments &&
      workspace.createStruct(MomentBuffers, {
        ...moments,
        coefficientScratch: workspace.allocateFloat64(vectorLength),
        gradientScratch: workspace.allocateFloat64(vectorLength),
      }),
    lossRows:
      rows &&
      workspace.createStruct(LossRows, {
        ...rows.response,
        riskSets: allocateRiskSets(),
        minCurvature: MIN_CURVATURE,
        weights: rows.weights,
        validationWeights: rows.validationWeights,
        scores: rows.scores,
        negativeGradients: allocateRowValues(rows.scores.length),
        curvatures: allocateCurvatures(rows, rows.scores.length),
      }),
    rowBuffers:
      rows &&
      workspace.createStruct(RowBuffers, {
        deltas: allocateBuffer(sizes.get("rowScratch")),
        scatteredVector: allocateBuffer(vectorLength),
        shifts: allocateBuffer(problem.get("outputCount")),
        partialSums: allocateBuffer(sizes.get("partialSums")),
        partialStride: sizes.get("partialStride"),
      }),
  };
}
