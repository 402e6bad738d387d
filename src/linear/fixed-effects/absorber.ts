// Projects the fixed effects out of a design, so that least squares on the rest gives the full model's slopes and
// residuals (Frisch-Waugh-Lovell).

import { ShrinkfitError } from "../../core/errors.ts";
import { DesignMatrix } from "../../design/design-matrix.ts";
import type { AbsorbedFactor } from "../../formula/fixed-effects.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import type { SharedFloat64Array, Struct } from "../../runtime/kernel-types.ts";
import { openWorkspace, type Workspace } from "../../runtime/workspace.ts";
import { DemeanJob, kernel } from "./kernel.generated.ts";

const MAX_ITERATION_COUNT = 20_000;
/** A task stops after about this many row visits, well within the worker timeout. */
const ROW_VISITS_PER_TASK = 2e8;
/** A column is constant within the fixed effects if demeaning leaves less than this fraction of its sum of squares. */
const ABSORBED_FRACTION = 1e-16;
/** Below this, the squared tolerance of the demeaning underflows. */
const MIN_SUM_OF_SQUARES = 1e-280;

/** The relative error that the iterative demeaning may leave in a column. */
const DEMEANING_PRECISION = 1e-7;

/** Widens the error bound of a reduction of demeaned columns, so that collinearity through the effects is detected. */
export function addDemeaningError(reduction: Reduction): Reduction {
  return { ...reduction, precision: Math.max(reduction.precision, DEMEANING_PRECISION) };
}

/** A workspace for absorbing `factors` from `design`. */
export function openAbsorberWorkspace(
  { rowCount, columnCount }: DesignMatrix,
  factors: readonly AbsorbedFactor[],
  threads?: number,
): Workspace {
  return openWorkspace({ threads, operationCount: 50 * rowCount * columnCount * factors.length });
}

/** A dense copy of a design in kernel memory, which is demeaned in place. */
export class Absorber {
  /** Views of the current columns. */
  readonly columns: readonly SharedFloat64Array[];
  readonly design: DesignMatrix;
  /** Each column's weighted sum of squares about its mean, before the last demeaning. */
  readonly sumsOfSquares: SharedFloat64Array;
  readonly #workspace: Workspace;
  readonly #factors: readonly AbsorbedFactor[];
  readonly #job: Struct<DemeanJob>;
  readonly #arrays: Pick<
    DemeanJob,
    "levels" | "weights" | "inverseLevelWeights" | "means" | "states" | "convergedFlags"
  >;
  /** For each column: the effects that have been subtracted from it, with its mean in those of the first factor. */
  readonly #effects: readonly Float64Array[];

  constructor(workspace: Workspace, design: DesignMatrix, factors: readonly AbsorbedFactor[]) {
    const { rowCount, columnCount } = design;
    const pairCount = Math.ceil(columnCount / 2);
    const allocateFloat64 = (length: number): SharedFloat64Array =>
      workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, length);
    const values = allocateFloat64(2 * pairCount * rowCount).fill(0, columnCount * rowCount);
    this.columns = design.createColumnReaders().map((reader, column) => {
      const view = values.subarray(column * rowCount, (column + 1) * rowCount);
      view.set(reader.subarray(0, rowCount));
      return view;
    });
    const levels = workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, rowCount * factors.length);
    let levelCount = 0;
    for (const [index, { codes, levelCount: factorLevelCount }] of factors.entries()) {
      interleaveCodes(codes, levelCount, levels.subarray(index), factors.length);
      levelCount += factorLevelCount;
    }
    this.design = new DesignMatrix(
      rowCount,
      this.columns.map((column) => ({ kind: "dense", values: column })),
    );
    this.sumsOfSquares = allocateFloat64(2 * pairCount);
    this.#workspace = workspace;
    this.#factors = factors;
    this.#effects = this.columns.map(() => new Float64Array(levelCount));
    this.#arrays = {
      levels,
      weights: allocateFloat64(rowCount),
      inverseLevelWeights: allocateFloat64(levelCount),
      means: allocateFloat64(2 * pairCount),
      states: allocateFloat64(pairCount * workspace.loadKernel(kernel).getPairStateLength(levelCount)),
      convergedFlags: workspace.allocateInt32(pairCount),
    };
    this.#job = workspace.createStruct(DemeanJob, {
      ...this.#arrays,
      rowCount,
      factorCount: factors.length,
      levelCount,
      columns: values,
      sumsOfSquares: this.sumsOfSquares,
      maxIterationCount: Math.min(1000, Math.ceil(ROW_VISITS_PER_TASK / levels.length)),
    });
  }

  #setWeights(rowWeights?: Float64Array): void {
    const { levels, weights, inverseLevelWeights } = this.#arrays;
    if (rowWeights) weights.set(rowWeights);
    else weights.fill(1);
    const levelWeights = new Float64Array(inverseLevelWeights.length);
    const factorCount = this.#factors.length;
    for (let row = 0, index = 0; row < weights.length; row++)
      for (let factor = 0; factor < factorCount; factor++) levelWeights[levels[index++]] += weights[row];
    inverseLevelWeights.set(levelWeights.map((weight) => (weight > 0 ? 1 / weight : 0)));
  }

  /** Replaces each column by its weighted residuals on the factors. A repeated call starts from the last residuals. */
  demean(weights?: Float64Array): void {
    const [workspace, job] = [this.#workspace, this.#job];
    const { means, states, convergedFlags } = this.#arrays;
    const { startColumnPair, iterateColumnPair, subtractColumnPair } = workspace.loadKernel(kernel);
    const pairCount = convergedFlags.length;
    this.#setWeights(weights);
    workspace.runParallel(startColumnPair, job, pairCount);
    if (!this.sumsOfSquares.every(Number.isFinite))
      throw new ShrinkfitError(
        "NUMERICAL_FAILURE",
        "A sum of squares overflows. Rescale the largest columns, y or the weights.",
      );
    const hasUnderflow = this.columns.some(
      (values, column) =>
        this.sumsOfSquares[column] < MIN_SUM_OF_SQUARES && values.some((value) => value !== values[0]),
    );
    if (hasUnderflow)
      throw new ShrinkfitError(
        "NUMERICAL_FAILURE",
        "A sum of squares underflows. Rescale the smallest columns, y or the weights.",
      );
    for (let iterationCount = 0; convergedFlags.includes(0); iterationCount += job.get("maxIterationCount")) {
      if (iterationCount >= MAX_ITERATION_COUNT) {
        throw new ShrinkfitError(
          "NUMERICAL_FAILURE",
          `The fixed effects did not converge in ${MAX_ITERATION_COUNT} iterations, because few rows connect their levels. Remove one, or merge its levels.`,
        );
      }
      workspace.runParallel(iterateColumnPair, job, pairCount);
    }
    workspace.runParallel(subtractColumnPair, job, pairCount);
    for (const [column, effects] of this.#effects.entries()) {
      const start = ((column >> 1) * states.length) / pairCount + (column & 1);
      for (let level = 0; level < effects.length; level++)
        effects[level] += states[start + 2 * level] + (level < this.#factors[0].levelCount ? means[column] : 0);
      // What is left of a column that the factors determine is rounding error, which must not pass for a predictor.
      const values = this.columns[column];
      if (
        column < this.columns.length - 1 &&
        isNegligible(values, this.#arrays.weights, ABSORBED_FRACTION * this.sumsOfSquares[column])
      )
        values.fill(0);
    }
  }

  /** Replaces the last column, the response. */
  setResponse(values: Float64Array): void {
    this.columns[this.columns.length - 1].set(values);
    this.#effects[this.columns.length - 1].fill(0);
  }

  /** Each factor's effects, given the slopes. As in fixest, the first level of each factor but the first has effect 0. */
  recoverEffects(coefficients: Float64Array): Float64Array[] {
    const effects = this.#effects[coefficients.length].map((effect, level) =>
      coefficients.reduce((sum, coefficient, column) => sum - coefficient * this.#effects[column][level], effect),
    );
    let end = 0;
    const [first, ...others] = this.#factors.map(({ levelCount }) => {
      end += levelCount;
      return effects.slice(end - levelCount, end);
    });
    const shift = others.reduce((sum, [reference]) => sum + reference, 0);
    return [
      first.map((effect) => effect + shift),
      ...others.map((values) => values.map((effect) => effect - values[0])),
    ];
  }
}

function interleaveCodes(codes: Int32Array, firstLevel: number, target: Int32Array, stride: number): void {
  for (let row = 0; row < codes.length; row++) target[row * stride] = firstLevel + codes[row];
}

/** Whether the weighted sum of squares is at most `threshold`. An ordinary column exceeds it within a few rows. */
function isNegligible(values: Float64Array, weights: Float64Array, threshold: number): boolean {
  let sum = 0;
  for (let row = 0; row < values.length && sum <= threshold; row++) sum += weights[row] * values[row] * values[row];
  return sum <= threshold;
}
