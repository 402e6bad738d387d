import { Span } from "../../../runtime/kernel/span";
import { multiplyAdd, sumLanes } from "../../../runtime/kernel/vectors";

/**
 * The scaled training rows. Each column in use has a slot, which is its index in every coefficient array: first the
 * dense columns, then the sparse ones, and last the intercept.
 */
@unmanaged
export class RowMajorDesign {
  /** The number of dense slots, which is even, and of all slots. */
  denseSlotCount!: i32;
  slotCount!: i32;
  /** Rows × dense slots, row-major. */
  denseValues!: Span<f32>;
  /** Row `i` has the sparse entries from `rowStarts[i]` up to `rowStarts[i + 1]`. */
  rowStarts!: Span<i32>;
  entrySlots!: Span<i32>;
  /** If false, every entry is 1. */
  hasValues!: bool;
  entryValues!: Span<f32>;
}

// @inline
function loadPair(values: Span<f32>, index: i32): v128 {
  return f64x2.promote_low_f32x4(v128.load64_zero(values.subarray(index).address));
}

/** A row's score in lane 0, and in lane 1 its sensitivity: the score change per unit step, Σ rate × value². */
// @inline
export function computeScoreAndSensitivity(
  design: RowMajorDesign,
  row: i32,
  coefficients: Span<f64>,
  learningRates: Span<f64>,
): v128 {
  const denseSlotCount = design.denseSlotCount;
  const denseValues = design.denseValues.subarray(row * denseSlotCount);
  let scores = f64x2.splat(0);
  let sensitivities = scores;
  for (let slot = 0; slot < denseSlotCount; slot += 2) {
    const values = loadPair(denseValues, slot);
    scores = multiplyAdd(scores, values, coefficients.getVector(slot));
    sensitivities = multiplyAdd(sensitivities, f64x2.mul(values, values), learningRates.getVector(slot));
  }
  let score = sumLanes(scores) + coefficients[design.slotCount - 1];
  let sensitivity = sumLanes(sensitivities) + learningRates[design.slotCount - 1];
  const entrySlots = design.entrySlots;
  const end = design.rowStarts[row + 1];
  if (design.hasValues) {
    const values = design.entryValues;
    for (let entry = design.rowStarts[row]; entry < end; entry++) {
      const value = values[entry] as f64;
      score += value * coefficients[entrySlots[entry]];
      sensitivity += value * value * learningRates[entrySlots[entry]];
    }
  } else {
    let entry = design.rowStarts[row];
    // Summing in groups of four shortens the dependency chain of additions.
    for (; entry + 4 <= end; entry += 4) {
      const address = entrySlots.subarray(entry).address;
      const slot0 = load<i32>(address);
      const slot1 = load<i32>(address, 4);
      const slot2 = load<i32>(address, 8);
      const slot3 = load<i32>(address, 12);
      score += coefficients[slot0] + coefficients[slot1] + (coefficients[slot2] + coefficients[slot3]);
      sensitivity += learningRates[slot0] + learningRates[slot1] + (learningRates[slot2] + learningRates[slot3]);
    }
    for (; entry < end; entry++) {
      score += coefficients[entrySlots[entry]];
      sensitivity += learningRates[entrySlots[entry]];
    }
  }
  return f64x2(score, sensitivity);
}

/** Multiplies each of a row's coefficients by its decay factor, and adds `step` × its learning rate × its value. */
// @inline
export function updateCoefficients(
  design: RowMajorDesign,
  row: i32,
  coefficients: Span<f64>,
  learningRates: Span<f64>,
  decayFactors: Span<f64>,
  step: f64,
): void {
  const denseSlotCount = design.denseSlotCount;
  const denseValues = design.denseValues.subarray(row * denseSlotCount);
  const steps = f64x2.splat(step);
  for (let slot = 0; slot < denseSlotCount; slot += 2) {
    const decayedCoefficients = f64x2.mul(coefficients.getVector(slot), decayFactors.getVector(slot));
    coefficients.setVector(
      slot,
      multiplyAdd(decayedCoefficients, steps, f64x2.mul(learningRates.getVector(slot), loadPair(denseValues, slot))),
    );
  }
  coefficients[design.slotCount - 1] += step * learningRates[design.slotCount - 1];
  const entrySlots = design.entrySlots;
  const end = design.rowStarts[row + 1];
  if (design.hasValues) {
    const values = design.entryValues;
    for (let entry = design.rowStarts[row]; entry < end; entry++) {
      const slot = entrySlots[entry];
      coefficients[slot] =
        coefficients[slot] * decayFactors[slot] + step * (learningRates[slot] * (values[entry] as f64));
    }
  } else {
    for (let entry = design.rowStarts[row]; entry < end; entry++) {
      const slot = entrySlots[entry];
      coefficients[slot] = coefficients[slot] * decayFactors[slot] + step * learningRates[slot];
    }
  }
}

/** Reads one word of each cache line in [start, end), and returns a checksum that the caller must store. */
// @inline
function prefetchWords(address: usize, start: i32, end: i32): i32 {
  let checksum = 0;
  for (let wordIndex = start; wordIndex < end; wordIndex += 16) checksum += changetype<Span<i32>>(address)[wordIndex];
  return checksum;
}

/** Loads rows [start, end) into cache. WebAssembly has no prefetch instruction. */
// @inline
export function prefetchRows(design: RowMajorDesign, start: i32, end: i32): i32 {
  const denseChecksum = prefetchWords(
    design.denseValues.address,
    start * design.denseSlotCount,
    end * design.denseSlotCount,
  );
  const slotChecksum = prefetchWords(design.entrySlots.address, design.rowStarts[start], design.rowStarts[end]);
  return (
    denseChecksum +
    slotChecksum +
    (design.hasValues ? prefetchWords(design.entryValues.address, design.rowStarts[start], design.rowStarts[end]) : 0)
  );
}
