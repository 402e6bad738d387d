// A kernel with one export for each kind of memory access, which the bounds check calls with valid and invalid indices.
import { Span } from "../../../src/runtime/kernel/span";

/** Reads through a Span. */
export function readElement(values: Span<f64>, index: i32): f64 {
  return values[index];
}

/** Writes through a Span. */
export function writeElement(values: Span<f64>, index: i32): void {
  values[index] = 1;
}

/** Reads a vector whose second lane is `index`. */
export function readVector(values: Span<f64>, index: i32): f64 {
  const vector = values.getVector(max(index, 1) - 1 + min(index, 0));
  return f64x2.extract_lane(f64x2.sqrt(vector), 0);
}

/** Stores a lane at a raw address with a constant offset. */
export function storeLane(values: Span<f64>, index: i32): void {
  v128.store64_lane(values.subarray(index - 2).address, f64x2.splat(1), 1, 16);
}

/** Fills one element. */
export function fillElement(values: Span<f64>, index: i32): void {
  memory.fill(values.subarray(index).address, 0, 8);
}

/** Copies the element at `index` to index 0. */
export function copyElement(values: Span<f64>, index: i32): void {
  memory.copy(values.address, values.subarray(index).address, 8);
}

/** Asserts that `value` is positive. */
export function assertPositive(value: i32): void {
  assert(value > 0);
}
