import { RowBlocks } from "../../design/kernel/row-blocks";
import { Span } from "../../runtime/kernel/span";

/** The data, shared by all fits of a cross-validation. Row-indexed arrays hold `rowCount` values per output. */
@unmanaged
export class Problem {
  /** Whether only cross-products are stored, in `MomentBuffers`. The row fields are then unset. */
  usesMoments!: bool;
  /** Whether the columns are in `design` instead of `values`. `slots` is by column, and −1 for the all-zero one. */
  usesBlocks!: bool;
  design!: RowBlocks;
  slots!: Span<i32>;
  /** With `usesBlocks`: the number of passes that cost as much as the Gram matrix. */
  gramCost!: f64;
  /** Whether the loss couples all rows. A pass then computes all scores before it evaluates any. */
  isGlobal!: bool;
  isSparse!: bool;
  /** Always even: padded with a zero-weight row if necessary. */
  rowCount!: i32;
  /** Includes a final all-zero column with mean −1, which becomes the intercept column after centering. */
  columnCount!: i32;
  /** The number of linear predictors: the classes of a multinomial model, else 1. */
  outputCount!: i32;
  /** The row count per task. A multiple of `getRowBlockAlignment()`, or of the design matrix's block. */
  rowsPerBlock!: i32;
  /** Dense: column-major. Sparse: CSC, with `columnStarts` and `rowIndices`. */
  values!: Span<f64>;
  columnStarts!: Span<i32>;
  rowIndices!: Span<i32>;
  /** Sparse: 1 for a column whose stored values are all 1. */
  isIndicator!: Span<i32>;
  /** Sparse: the same entries in CSR format. `rowValues` is absent if they are all 1. */
  rowStarts!: Span<i32>;
  columnIndices!: Span<i32>;
  rowValues!: Span<f64>;
  /** Wide dense data only: the columns quantized to 12 bits, and each column's quantization step. */
  hasQuantizedCopy!: bool;
  quantizedValues!: Span<i16>;
  quantizationSteps!: Span<f64>;
  /** Tall dense data only: the columns in float32, each divided by its scale. */
  hasFloat32Copy!: bool;
  float32Values!: Span<f32>;
  float32Scales!: Span<f64>;
  offset!: Span<f64>;
}
