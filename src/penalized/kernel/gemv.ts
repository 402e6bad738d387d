import { Span } from "../../runtime/kernel/span";
import { addScaled, multiplyAdd } from "../../runtime/kernel/vectors";

/** Adds `factors[k]` times row k of `matrix` to `target`, for each of `rowCount` rows with a non-zero factor. */
export function addTransposedProduct(
  target: Span<f64>,
  length: i32,
  matrix: Span<f64>,
  stride: i32,
  factors: Span<f64>,
  rowCount: i32,
): void {
  // Four rows at a time, so that the target is read and written a quarter as often.
  let pendingCount = 0;
  let firstRow = 0;
  let secondRow = 0;
  let thirdRow = 0;
  for (let row = 0; row < rowCount; row++) {
    if (factors[row] === 0) continue;
    if (pendingCount === 3)
      addFourRows(target, length, matrix, stride, factors, i32x4(firstRow, secondRow, thirdRow, row));
    pendingCount = (pendingCount + 1) & 3;
    firstRow = secondRow;
    secondRow = thirdRow;
    thirdRow = row;
  }
  if (pendingCount > 2) addScaled(target, factors[firstRow], matrix.subarray(firstRow * stride), length);
  if (pendingCount > 1) addScaled(target, factors[secondRow], matrix.subarray(secondRow * stride), length);
  if (pendingCount > 0) addScaled(target, factors[thirdRow], matrix.subarray(thirdRow * stride), length);
}

/** Accesses one element past the end when `length` is odd. */
// @inline
function addFourRows(
  target: Span<f64>,
  length: i32,
  matrix: Span<f64>,
  stride: i32,
  factors: Span<f64>,
  rowIndices: v128,
): void {
  const factor0 = f64x2.splat(factors[i32x4.extract_lane(rowIndices, 0)]);
  const factor1 = f64x2.splat(factors[i32x4.extract_lane(rowIndices, 1)]);
  const factor2 = f64x2.splat(factors[i32x4.extract_lane(rowIndices, 2)]);
  const factor3 = f64x2.splat(factors[i32x4.extract_lane(rowIndices, 3)]);
  const row0 = matrix.subarray(i32x4.extract_lane(rowIndices, 0) * stride).address;
  const row1 = matrix.subarray(i32x4.extract_lane(rowIndices, 1) * stride).address;
  const row2 = matrix.subarray(i32x4.extract_lane(rowIndices, 2) * stride).address;
  const row3 = matrix.subarray(i32x4.extract_lane(rowIndices, 3) * stride).address;
  for (let byteOffset: usize = 0, byteLength = (length as usize) << 3; byteOffset < byteLength; byteOffset += 16) {
    const firstPairSum = multiplyAdd(
      f64x2.mul(factor0, v128.load(row0 + byteOffset)),
      factor1,
      v128.load(row1 + byteOffset),
    );
    const secondPairSum = multiplyAdd(
      f64x2.mul(factor2, v128.load(row2 + byteOffset)),
      factor3,
      v128.load(row3 + byteOffset),
    );
    v128.store(
      target.address + byteOffset,
      f64x2.add(v128.load(target.address + byteOffset), f64x2.add(firstPairSum, secondPairSum)),
    );
  }
}
