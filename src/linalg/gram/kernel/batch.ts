import { Span } from "../../../runtime/kernel/span";
import { multiplyAdd, sumLanes } from "../../../runtime/kernel/vectors";
import { addPackedProducts } from "./block";

/** Columns per task. Eight columns of one panel stay in L1 cache. */
const STRIP_COLUMNS: i32 = 8;
const PANEL_ROWS: i32 = 384;

/**
 * One row batch to add to the per-fold cross-products. A column of `centeredValues` has one segment for each fold in the
 * batch: the fold's rows, then one correction row for the change in the fold's mean, then zero padding to an even
 * length.
 */
@unmanaged
export class CrossProductBatch {
  columnCount!: i32;
  /** `columnCount` rounded up to a multiple of 4. */
  paddedColumnCount!: i32;
  /** Doubles per column. `rawValues` is column-major; `centeredValues` is packed in tiles of 2 rows × 4 columns. */
  stride!: i32;
  rawValues!: Span<f64>;
  centeredValues!: Span<f64>;
  segmentCount!: i32;
  /** For each segment: its fold, its start position and its row count. */
  segmentFolds!: Span<i32>;
  segmentStarts!: Span<i32>;
  segmentRowCounts!: Span<i32>;
  /** For each segment: its weight sum, and its fold's weight sum over earlier batches. */
  segmentWeights!: Span<f64>;
  previousFoldWeights!: Span<f64>;
  /** For each packed position: its row in `rawValues`, its weight and the weight's square root. Extra rows have weight 0. */
  sourceRows!: Span<i32>;
  weights!: Span<f64>;
  sqrtWeights!: Span<f64>;
  /** Folds × paddedColumnCount: each fold's first row, which removes a large offset exactly, and its mean relative to it. */
  origins!: Span<f64>;
  means!: Span<f64>;
  /** Folds × paddedColumnCount × paddedColumnCount. Only the lower triangle is complete. */
  products!: Span<f64>;
}

/** A column of `centeredValues` from an even `position`. The row pair at offset `row` is at index `4 * row`. */
// @inline
function getPackedColumn(batch: CrossProductBatch, column: i32, position: i32): Span<f64> {
  return batch.centeredValues.subarray((column & ~3) * batch.stride + 4 * position + 2 * (column & 3));
}

function centerSegment(batch: CrossProductBatch, segment: i32, column: i32): void {
  const start = batch.segmentStarts[segment];
  const rowCount = batch.segmentRowCounts[segment];
  const rawValues = batch.rawValues.subarray(column * batch.stride);
  const centeredValues = getPackedColumn(batch, column, start);
  const weights = batch.weights.subarray(start);
  const sourceRows = batch.sourceRows.subarray(start);
  const sqrtWeights = batch.sqrtWeights.subarray(start);
  const weight = batch.segmentWeights[segment];
  const previousWeight = batch.previousFoldWeights[segment];
  const meanIndex = batch.segmentFolds[segment] * batch.paddedColumnCount + column;
  if (previousWeight === 0) batch.origins[meanIndex] = rawValues[sourceRows[0]];
  const origins = f64x2.splat(batch.origins[meanIndex]);
  let sums = f64x2.splat(0);
  for (let row = 0; row < rowCount; row += 2) {
    const lowLane = v128.load64_zero(rawValues.subarray(sourceRows[row]).address);
    const pair = f64x2.sub(v128.load64_lane(rawValues.subarray(sourceRows[row + 1]).address, lowLane, 1), origins);
    centeredValues.setVector(4 * row, pair);
    sums = multiplyAdd(sums, pair, weights.getVector(row));
  }
  const mean = sumLanes(sums) / weight;
  const means = f64x2.splat(mean);
  for (let row = 0; row < rowCount; row += 2) {
    centeredValues.setVector(
      4 * row,
      f64x2.mul(f64x2.sub(centeredValues.getVector(4 * row), means), sqrtWeights.getVector(row)),
    );
  }
  const meanDifference = mean - batch.means[meanIndex];
  const weightFraction = weight / (previousWeight + weight);
  batch.means[meanIndex] += meanDifference * weightFraction;
  const correction = meanDifference * Math.sqrt(previousWeight * weightFraction);
  if (rowCount % 2 === 0) centeredValues.setVector(4 * rowCount, f64x2(correction, 0));
  else centeredValues[4 * (rowCount - 1) + 1] = correction;
}

/** Fills one strip of `centeredValues` from `rawValues`, and updates those columns' means. */
export function centerColumns(batch: CrossProductBatch, strip: i32, _threadIndex: i32): void {
  const end = min(batch.columnCount, (strip + 1) * STRIP_COLUMNS);
  for (let column = strip * STRIP_COLUMNS; column < end; column++) {
    for (let segment = 0; segment < batch.segmentCount; segment++) centerSegment(batch, segment, column);
  }
}

/** Adds one strip's products with itself and all earlier columns. The longest strips are scheduled first. */
export function multiplyStrip(batch: CrossProductBatch, taskIndex: i32, _threadIndex: i32): void {
  const paddedColumnCount = batch.paddedColumnCount;
  const startColumn = ((paddedColumnCount - 1) / STRIP_COLUMNS - taskIndex) * STRIP_COLUMNS;
  const end = min(paddedColumnCount, startColumn + STRIP_COLUMNS);
  for (let segment = 0; segment < batch.segmentCount; segment++) {
    const products = batch.products.subarray(batch.segmentFolds[segment] * paddedColumnCount * paddedColumnCount);
    const length = (batch.segmentRowCounts[segment] + 2) & ~1;
    const panelCount = (length + PANEL_ROWS / 2) / PANEL_ROWS;
    const panelRowCount = (length / max(1, panelCount) + 2) & ~1;
    for (let row = 0; row < length; row += panelRowCount) {
      const position = batch.segmentStarts[segment] + row;
      const rowCount = min(panelRowCount, length - row);
      for (let rightColumn = 0; rightColumn < end; rightColumn += 2) {
        for (let leftColumn = max(startColumn, rightColumn & ~3); leftColumn < end; leftColumn += 4) {
          const block = products.subarray(leftColumn * paddedColumnCount + rightColumn);
          addPackedProducts(
            getPackedColumn(batch, leftColumn, position),
            getPackedColumn(batch, rightColumn, position),
            rowCount,
            block,
            paddedColumnCount,
          );
        }
      }
    }
  }
}
