// The kernel reports the lengths of its buffers, so that the host repeats none of its layout constants.
import { Coordinate } from "./coordinate";
import { getFloat32ScratchStride, getMaxPartialSumsLength } from "./float32-gradient";
import { getPanelStride } from "./hessian";
import { Problem } from "./problem";
import { getPaddedRowCount } from "./quantized-screening";
import { countTasks } from "./tasks";

const DOUBLES_PER_CACHE_LINE: i32 = 8;

/** Element counts. They are f64 because a length that the host must reject can exceed the range of i32. */
@unmanaged
export class BufferSizes {
  /** Of any vector that is indexed by coefficient. */
  coefficientVector!: f64;
  coordinates!: f64;
  gramStride!: i32;
  gram!: f64;
  /** The remaining fields apply only to solvers on rows. */
  panels!: f64;
  rowScratch!: f64;
  partialStride!: i32;
  partialSums!: f64;
  quantizedResiduals!: f64;
  float32Scratch!: f64;
}

/** Fills `sizes` for a solver that runs its tasks on `threadCount` threads. */
export function computeBufferSizes(problem: Problem, gramCapacity: i32, threadCount: i32, sizes: BufferSizes): void {
  // Two-lane SIMD loops may access one element past the end.
  const slotCount = problem.usesBlocks ? problem.design.slotCount : 0;
  sizes.coefficientVector = max(f64(problem.columnCount) * problem.outputCount, slotCount) + 2;
  sizes.coordinates = sizes.coefficientVector * f64(offsetof<Coordinate>());
  // An odd number of cache lines per row keeps a column of the matrix from mapping to one cache set.
  sizes.gramStride = DOUBLES_PER_CACHE_LINE * (countTasks(gramCapacity + 1, DOUBLES_PER_CACHE_LINE) | 1);
  sizes.gram = f64(gramCapacity) * sizes.gramStride;
  if (problem.usesMoments) return;
  const partialLength = max(getMaxPartialSumsLength(problem), 2 + slotCount);
  sizes.partialStride = DOUBLES_PER_CACHE_LINE * countTasks(partialLength, DOUBLES_PER_CACHE_LINE);
  sizes.partialSums = f64(countTasks(problem.rowCount, problem.rowsPerBlock)) * sizes.partialStride;
  if (problem.usesBlocks) return;
  sizes.panels = f64(threadCount) * getPanelStride(problem, gramCapacity);
  sizes.rowScratch = f64(problem.rowCount) * problem.outputCount;
  sizes.quantizedResiduals = getPaddedRowCount(problem);
  sizes.float32Scratch = f64(threadCount) * getFloat32ScratchStride(problem);
}
