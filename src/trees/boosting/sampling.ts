// Row sampling for each tree: all rows, a uniform fraction, or GOSS.
import type { Random } from "../../core/random.ts";
import type { SharedFloat64Array, SharedInt32Array, Struct } from "../../runtime/kernel-types.ts";
import { SamplingJob } from "./kernel.generated.ts";
import type { GossOptions } from "./options.ts";
import { type RowState, sumPairs } from "./row-state.ts";

/** The row sample of one tree, with upper bounds on its absolute gradient sum and hessian sum. */
export interface RowSample {
  readonly rowCount: number;
  readonly gradientSum: number;
  readonly hessianSum: number;
}

/** Radix digit widths for the 31 magnitude bits, high to low. The first is wide, so that later passes skip most rows. */
const DIGIT_BITS = [13, 9, 9];

/** Allocates `total` to chunks proportionally, with randomized rounding so that all rows are equally likely. */
function allocateQuotas(total: number, availableCounts: Int32Array, quotas: Int32Array, random: Random): void {
  const availableTotal = availableCounts.reduce((sum, count) => sum + count, 0);
  const randomOffset = Math.floor(random() * availableTotal);
  let [cumulativeCount, allocatedCount] = [0, 0];
  for (const [chunk, count] of availableCounts.entries()) {
    cumulativeCount += count;
    quotas[chunk] = Math.floor((total * cumulativeCount + randomOffset) / availableTotal) - allocatedCount;
    allocatedCount += quotas[chunk];
  }
}

/** Sets `RowState.sampleBits` from the current gradients. */
export class RowSampler {
  readonly #rowState: RowState;
  readonly #random: Random;
  readonly #job: Struct<SamplingJob>;
  readonly #chunkCounters: Record<"aboveCounts" | "tiedCounts" | "tiedQuotas" | "otherQuotas", SharedInt32Array>;
  readonly #seeds: Uint32Array<SharedArrayBuffer>;
  readonly #sums: SharedFloat64Array;
  readonly #digitCounts: SharedInt32Array;

  constructor(rowState: RowState, random: Random) {
    const { workspace, chunkCount, trainingBits } = rowState;
    const [aboveCounts, tiedCounts, tiedQuotas, otherQuotas] = Array.from({ length: 4 }, () =>
      workspace.allocateInt32(chunkCount),
    );
    this.#rowState = rowState;
    this.#random = random;
    this.#chunkCounters = { aboveCounts, tiedCounts, tiedQuotas, otherQuotas };
    this.#seeds = workspace.allocateUninitialized(Uint32Array<SharedArrayBuffer>, chunkCount);
    this.#sums = workspace.allocateFloat64(2 * chunkCount);
    this.#digitCounts = workspace.allocateUninitialized(
      Int32Array<SharedArrayBuffer>,
      workspace.threadCount << DIGIT_BITS[0],
    );
    this.#job = workspace.createStruct(SamplingJob, {
      ...this.#chunkCounters,
      rowBuffers: rowState.struct,
      trainingBits,
      tiedBits: workspace.allocateInt32(trainingBits.length),
      selectedBits: workspace.allocateInt32(trainingBits.length),
      digitCounts: this.#digitCounts,
      seeds: this.#seeds,
      sums: this.#sums,
    });
  }

  #runTask(task: "sumGradients" | "sampleRows", rowCount: number): RowSample {
    const { workspace, kernel, chunkCount } = this.#rowState;
    workspace.runParallel(kernel[task], this.#job, chunkCount);
    const [gradientSum, hessianSum] = sumPairs(this.#sums);
    return { rowCount, gradientSum, hessianSum };
  }

  #drawSample(rowCount: number, otherCount: number, availableCounts: Int32Array): RowSample {
    // Per-chunk random streams keep the sample unchanged when validation rows add chunks.
    const seed = Math.floor(this.#random() * 2 ** 32);
    for (const chunk of this.#seeds.keys()) this.#seeds[chunk] = Math.imul(seed + chunk, 0x9e3779b9);
    allocateQuotas(otherCount, availableCounts, this.#chunkCounters.otherQuotas, this.#random);
    return this.#runTask("sampleRows", rowCount);
  }

  /** Keeps all training rows. Invalid after any other sampling call. */
  keepAllRows(): RowSample {
    return this.#runTask("sumGradients", this.#rowState.trainingRowCount);
  }

  /** Samples `fraction` of the training rows without replacement. */
  sampleUniformly(fraction: number): RowSample {
    const rowCount = Math.max(1, Math.round(fraction * this.#rowState.trainingRowCount));
    return this.#drawSample(rowCount, rowCount, this.#rowState.trainingCountByChunk);
  }

  /** Radix-selects the `rank`-th largest gradient magnitude. Returns how many rows tied at it are in the top `rank`. */
  #selectThreshold(rank: number): number {
    const { workspace, kernel, chunkCount } = this.#rowState;
    let [threshold, shift, remainingRank] = [0, 31, rank];
    for (const digitBits of DIGIT_BITS) {
      shift -= digitBits;
      const counts = this.#digitCounts.subarray(0, workspace.threadCount << digitBits).fill(0);
      this.#job.set({ threshold, shift, digitBits });
      workspace.runParallel(kernel.countDigits, this.#job, chunkCount);
      let digit = (1 << digitBits) - 1;
      for (; digit > 0; digit--) {
        let count = 0;
        for (let index = digit; index < counts.length; index += 1 << digitBits) count += counts[index];
        if (count >= remainingRank) break;
        remainingRank -= count;
      }
      threshold |= digit << shift;
    }
    this.#job.set({ threshold });
    return remainingRank;
  }

  /** GOSS: keeps the rows with the largest gradients, samples the remainder, and upweights the sampled gradients. */
  sampleByGradient({ topRate, otherRate }: Required<GossOptions>): RowSample {
    const { workspace, kernel, chunkCount, trainingRowCount, trainingCountByChunk } = this.#rowState;
    const { aboveCounts, tiedCounts, tiedQuotas } = this.#chunkCounters;
    const topCount = Math.max(1, Math.round(topRate * trainingRowCount));
    const otherCount = Math.min(trainingRowCount - topCount, Math.max(1, Math.round(otherRate * trainingRowCount)));
    const tiedCount = this.#selectThreshold(topCount);
    workspace.runParallel(kernel.markTopRows, this.#job, chunkCount);
    allocateQuotas(tiedCount, tiedCounts, tiedQuotas, this.#random);
    this.#job.set({ isGoss: true, amplification: (trainingRowCount - topCount) / otherCount });
    const remainingCounts = trainingCountByChunk.map((count, chunk) => count - aboveCounts[chunk] - tiedQuotas[chunk]);
    return this.#drawSample(topCount + otherCount, otherCount, remainingCounts);
  }
}
