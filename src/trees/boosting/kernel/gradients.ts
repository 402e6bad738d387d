// The parallel tasks that evaluate a loss of src/loss/kernel on one chunk of rows.
import { evaluateLogisticFloat32, evaluateSoftmaxFloat32 } from "../../../loss/kernel/float32-classification";
import {
  evaluateFamilyFloat32,
  evaluatePinballFloat32,
  evaluateSquaredFloat32,
  getFamilyScratchLength,
} from "../../../loss/kernel/float32-regression";
import { Float32Rows } from "../../../loss/kernel/float32-rows";
import { LossRows } from "../../../loss/kernel/loss-rows";
import { Span } from "../../../runtime/kernel/span";
import { RowBuffers } from "./row-buffers";

/** One pass that computes every output's gradients and the loss, at the current scores. */
@unmanaged
export class GradientJob {
  rowBuffers!: RowBuffers;
  rows!: Float32Rows;
  /** For `computeFamilyGradients`: the loss and its response, and `getFamilyScratchLength()` doubles per thread. */
  family!: LossRows;
  scratch!: Span<f64>;
  /** For each chunk, the weighted training loss and validation loss. */
  losses!: Span<f64>;

  @inline
  getStart(chunk: i32): i32 {
    return this.rowBuffers.getChunkStart(chunk);
  }

  @inline
  getEnd(chunk: i32): i32 {
    return this.rowBuffers.getChunkEnd(chunk);
  }
}

/** The log loss of two classes. */
export function computeLogisticGradients(job: GradientJob, chunk: i32, _thread: i32): void {
  job.losses.setVector(2 * chunk, evaluateLogisticFloat32(job.rows, job.getStart(chunk), job.getEnd(chunk)));
}

/** The log loss of three or more classes. */
export function computeSoftmaxGradients(job: GradientJob, chunk: i32, _thread: i32): void {
  job.losses.setVector(2 * chunk, evaluateSoftmaxFloat32(job.rows, job.getStart(chunk), job.getEnd(chunk)));
}

/** Squared error. */
export function computeSquaredGradients(job: GradientJob, chunk: i32, _thread: i32): void {
  job.losses.setVector(2 * chunk, evaluateSquaredFloat32(job.rows, job.getStart(chunk), job.getEnd(chunk)));
}

/** The pinball loss. */
export function computeQuantileGradients(job: GradientJob, chunk: i32, _thread: i32): void {
  job.losses.setVector(2 * chunk, evaluatePinballFloat32(job.rows, job.getStart(chunk), job.getEnd(chunk)));
}

/** Any family that has no float32 variant. */
export function computeFamilyGradients(job: GradientJob, chunk: i32, thread: i32): void {
  const scratch = job.scratch.subarray(thread * getFamilyScratchLength());
  job.losses.setVector(
    2 * chunk,
    evaluateFamilyFloat32(job.rows, job.getStart(chunk), job.getEnd(chunk), job.family, scratch),
  );
}
