// The search for each value's bin, for boosting's 8-bit and the forest's 16-bit bins.
import { Span } from "../../../runtime/kernel/span";

/** Short calls let the engine tier up to optimized code within the first column. */
const BLOCK_LENGTH: i32 = 4096;

/** One step of a branchless binary search, on addresses. */
// @inline
function advanceSearch(address: usize, value: f64, byteStep: usize): usize {
  return address + (byteStep & (0 - ((load<f64>(address + byteStep - 8) < value) as usize)));
}

// @inline
function toBinIndex(address: usize, baseAddress: usize, value: f64, missingBin: i32): i32 {
  return select<i32>(missingBin, ((address - baseAddress) >> 3) as i32, Number.isNaN(value));
}

/** Interleaves four binary searches to hide the latency of their dependent loads. The last value may repeat. */
function assignBlock<Bin>(
  values: Span<f64>,
  length: i32,
  upperBounds: Span<f64>,
  binCount: i32,
  bins: Span<Bin>,
  stride: i32,
): void {
  const baseAddress = upperBounds.address;
  for (let index0 = 0; index0 < length; index0 += 4) {
    const index1 = min(index0 + 1, length - 1);
    const index2 = min(index0 + 2, length - 1);
    const index3 = min(index0 + 3, length - 1);
    const value0 = values[index0];
    const value1 = values[index1];
    const value2 = values[index2];
    const value3 = values[index3];
    let address0 = baseAddress;
    let address1 = baseAddress;
    let address2 = baseAddress;
    let address3 = baseAddress;
    for (let remainingCount = binCount; remainingCount > 1; remainingCount -= remainingCount >> 1) {
      const byteStep = ((remainingCount >> 1) << 3) as usize;
      address0 = advanceSearch(address0, value0, byteStep);
      address1 = advanceSearch(address1, value1, byteStep);
      address2 = advanceSearch(address2, value2, byteStep);
      address3 = advanceSearch(address3, value3, byteStep);
    }
    bins[index0 * stride] = toBinIndex(address0, baseAddress, value0, binCount) as Bin;
    bins[index1 * stride] = toBinIndex(address1, baseAddress, value1, binCount) as Bin;
    bins[index2 * stride] = toBinIndex(address2, baseAddress, value2, binCount) as Bin;
    bins[index3 * stride] = toBinIndex(address3, baseAddress, value3, binCount) as Bin;
  }
}

/**
 * Writes each value's bin to every `stride`-th element of `bins`: the first bin whose upper bound the value does not
 * exceed, or `binCount` for NaN. Only `binCount` − 1 ascending `upperBounds` are read: the last bin is unbounded.
 */
export function assignBins<Bin>(
  values: Span<f64>,
  length: i32,
  upperBounds: Span<f64>,
  binCount: i32,
  bins: Span<Bin>,
  stride: i32,
): void {
  for (let start = 0; start < length; start += BLOCK_LENGTH) {
    const blockLength = min(BLOCK_LENGTH, length - start);
    assignBlock<Bin>(values.subarray(start), blockLength, upperBounds, binCount, bins.subarray(start * stride), stride);
  }
}
