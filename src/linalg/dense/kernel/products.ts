import { Span } from "../../../runtime/kernel/span";
import { multiplyAdd } from "../../../runtime/kernel/vectors";
import { addBlockProducts } from "../../gram/kernel/block";

/** output = (panel − shifts) × right. All are column-major; `output` and `panel` share `stride`. */
@unmanaged
export class ProductJob {
  panel!: Span<f64>;
  stride!: i32;
  /** A multiple of 4. */
  rowsPerTask!: i32;
  /** The inner dimension: the column count of `panel` and the row count of `right`. */
  depth!: i32;
  shifts!: Span<f64>;
  right!: Span<f64>;
  /** The number of 4-column groups in `right`. */
  groupCount!: i32;
  /** For each group, the start of its trailing zero rows. Skipping them halves the work for a triangular matrix. */
  groupDepths!: Span<i32>;
  /** `rowsPerTask` × `depth` for each thread. */
  strips!: Span<f64>;
  output!: Span<f64>;
}

/** Four packed rows times four columns of `right`. */
function multiplyStrip(
  strip: Span<f64>,
  right: Span<f64>,
  depth: i32,
  nonzeroDepth: i32,
  output: Span<f64>,
  stride: i32,
): void {
  let top0 = f64x2.splat(0);
  let top1 = top0;
  let top2 = top0;
  let top3 = top0;
  let bottom0 = top0;
  let bottom1 = top0;
  let bottom2 = top0;
  let bottom3 = top0;
  for (let innerIndex = 0; innerIndex < nonzeroDepth; innerIndex++) {
    const address = strip.subarray(4 * innerIndex).address;
    const top = v128.load(address);
    const bottom = v128.load(address, 16);
    let factor = v128.load64_splat(right.subarray(innerIndex).address);
    top0 = multiplyAdd(top0, top, factor);
    bottom0 = multiplyAdd(bottom0, bottom, factor);
    factor = v128.load64_splat(right.subarray(innerIndex + depth).address);
    top1 = multiplyAdd(top1, top, factor);
    bottom1 = multiplyAdd(bottom1, bottom, factor);
    factor = v128.load64_splat(right.subarray(innerIndex + 2 * depth).address);
    top2 = multiplyAdd(top2, top, factor);
    bottom2 = multiplyAdd(bottom2, bottom, factor);
    factor = v128.load64_splat(right.subarray(innerIndex + 3 * depth).address);
    top3 = multiplyAdd(top3, top, factor);
    bottom3 = multiplyAdd(bottom3, bottom, factor);
  }
  output.setVector(0, top0);
  output.setVector(2, bottom0);
  output.setVector(stride, top1);
  output.setVector(stride + 2, bottom1);
  output.setVector(2 * stride, top2);
  output.setVector(2 * stride + 2, bottom2);
  output.setVector(3 * stride, top3);
  output.setVector(3 * stride + 2, bottom3);
}

/** One task's rows of a {@link ProductJob}, first packed in 4-row strips that the inner loop reads sequentially. */
export function multiplyRowsTask(job: ProductJob, taskIndex: i32, threadIndex: i32): void {
  const depth = job.depth;
  const rowCount = job.rowsPerTask;
  const stride = job.stride;
  const strips = job.strips.subarray(threadIndex * rowCount * depth);
  for (let innerIndex = 0; innerIndex < depth; innerIndex++) {
    const source = job.panel.subarray(innerIndex * stride + taskIndex * rowCount);
    const shift = f64x2.splat(job.shifts[innerIndex]);
    for (let row = 0; row < rowCount; row += 4) {
      strips.setVector(row * depth + 4 * innerIndex, f64x2.sub(source.getVector(row), shift));
      strips.setVector(row * depth + 4 * innerIndex + 2, f64x2.sub(source.getVector(row + 2), shift));
    }
  }
  for (let group = 0; group < job.groupCount; group++) {
    const right = job.right.subarray(4 * group * depth);
    const output = job.output.subarray(4 * group * stride + taskIndex * rowCount);
    for (let row = 0; row < rowCount; row += 4) {
      multiplyStrip(strips.subarray(row * depth), right, depth, job.groupDepths[group], output.subarray(row), stride);
    }
  }
}

/** output += leftᵀ × right, for two column ranges of one panel. Their column counts are multiples of 4. */
@unmanaged
export class InnerProductJob {
  panel!: Span<f64>;
  stride!: i32;
  /** Even. */
  rowCount!: i32;
  leftColumnCount!: i32;
  /** 0 if both ranges are the same; then only the upper triangle is computed. */
  rightStart!: i32;
  rightColumnCount!: i32;
  /** The number of `output` columns that one task computes: a multiple of 4. */
  columnsPerTask!: i32;
  output!: Span<f64>;
}

/** One task's columns of an {@link InnerProductJob}, in reverse order: a triangle's last columns are the longest. */
export function computeInnerProductsTask(job: InnerProductJob, taskIndex: i32, _threadIndex: i32): void {
  const end = job.rightColumnCount - taskIndex * job.columnsPerTask;
  const stride = job.stride;
  const outputStride = job.leftColumnCount;
  for (let leftColumn = 0; leftColumn < outputStride; leftColumn += 2) {
    const columnPair = job.panel.subarray(leftColumn * stride);
    const start = max(end - job.columnsPerTask, job.rightStart === 0 ? leftColumn & ~3 : 0);
    for (let rightColumn = start; rightColumn < end; rightColumn += 4) {
      const columnBlock = job.panel.subarray((job.rightStart + rightColumn) * stride);
      addBlockProducts(
        columnBlock,
        columnPair,
        stride,
        job.rowCount,
        job.output.subarray(leftColumn + rightColumn * outputStride),
        outputStride,
      );
    }
  }
}
