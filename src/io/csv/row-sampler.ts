import { createRandom, type Random } from "../../core/random.ts";

/** Streaming row sampler: Bernoulli sampling if `sampleSize` < 1, otherwise reservoir sampling. */
export class RowSampler {
  readonly #sampleSize: number;
  readonly #random: Random;
  readonly #sampledRows: number[] = [];
  /** The number of calls to `offerRow`. */
  offeredCount = 0;

  constructor(sampleSize: number, seed?: number) {
    this.#sampleSize = sampleSize;
    this.#random = createRandom(seed, "sample");
  }

  /** Returns whether `row` enters the sample. A later row may replace it. */
  offerRow(row: number): boolean {
    const offerIndex = this.offeredCount++;
    if (this.#sampleSize < 1) return this.#random() < this.#sampleSize && this.#sampledRows.push(row) > 0;
    const slot = offerIndex < this.#sampleSize ? offerIndex : Math.floor(this.#random() * (offerIndex + 1));
    if (slot < this.#sampleSize) this.#sampledRows[slot] = row;
    return slot < this.#sampleSize;
  }

  /** The rows in the sample, in ascending order. */
  getSampledRows(): Int32Array {
    return Int32Array.from(this.#sampledRows).sort();
  }
}
