// A histogram cell is two 64-bit fixed-point integers: the gradient sum, and the hessian sum with the row count in
// its high bits. Integer addition is exact, so no sum depends on threads, bundling or row order, and a sibling's
// histogram computed by subtraction is as precise as one built from rows.
import { Span } from "../../../runtime/kernel/span";

/** Adding this times a power of two rounds a double to a multiple of that power, and leaves the multiple in its low bits. */
const ROUNDING_BIAS: f64 = 6755399441055744;

/** The fixed-point scales of one tree's histogram cells. */
@unmanaged
export class FixedPointScales {
  /** A power of two that keeps every sum of gradients below 2⁵¹. */
  gradient!: f64;
  /** A power of two that keeps every sum of hessians within `hessianBits`. */
  hessian!: f64;
  hessianBits!: i32;

  /** The rounding biases for a gradient and a hessian. */
  @inline
  get roundingBiases(): v128 {
    return f64x2(ROUNDING_BIAS * this.gradient, ROUNDING_BIAS * this.hessian);
  }

  @inline
  get hessianMask(): i64 {
    return ((1 as i64) << this.hessianBits) - 1;
  }

  @inline
  getGradient(cell: v128): f64 {
    return (i64x2.extract_lane(cell, 0) as f64) * this.gradient;
  }

  @inline
  getHessian(cell: v128): f64 {
    return ((i64x2.extract_lane(cell, 1) & this.hessianMask) as f64) * this.hessian;
  }

  @inline
  getRowCount(cell: v128): i32 {
    return (i64x2.extract_lane(cell, 1) >>> this.hessianBits) as i32;
  }
}

/** Adds to the cell at an address. */
// @inline
export function addToCell(address: usize, cell: v128): void {
  v128.store(address, i64x2.add(v128.load(address), cell));
}

/** Zeroes `length` cells. */
export function clearCells(cells: Span<v128>, length: i32): void {
  for (let index = 0; index < length; index++) cells[index] = i64x2.splat(0);
}

/** Converts the gradients at `rowOffsets` (`length` ≥ 1) to one cell per row, and returns their sum. */
export function toCells(
  gradients: Span<f32>,
  rowOffsets: Span<u16>,
  length: i32,
  scales: FixedPointScales,
  cells: Span<v128>,
): v128 {
  const roundingBiases = scales.roundingBiases;
  const bias = i64x2.sub(roundingBiases, i64x2(0, scales.hessianMask + 1));
  let total = i64x2.splat(0);
  let index = 0;
  do {
    const pair = f64x2.promote_low_f32x4(v128.load64_zero(gradients.address + ((rowOffsets[index] as usize) << 3)));
    const cell = i64x2.sub(f64x2.add(pair, roundingBiases), bias);
    cells[index] = cell;
    total = i64x2.add(total, cell);
  } while (++index < length);
  return total;
}
