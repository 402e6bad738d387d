// The saved state of a least-squares model.

import type { DesignMatrix } from "../../design/design-matrix.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import { getAbsorbedCount } from "../../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  createOptionalReader,
  type Reader,
  readFiniteNumber,
  readFlag,
  readFloat64Array,
  readNumber,
  readString,
} from "../../model/serialization.ts";
import {
  assertValidCenteredFit,
  type CenteredFit,
  createCenteredFitReaders,
  createRobustReaders,
  getRank,
  type RobustCovariance,
} from "../inference/centered-fit.ts";
import { readSingleOutputPredictor } from "../linear-model.ts";

/** A least-squares solution. `means` ends with that of y. */
export interface OlsFit extends Omit<CenteredFit, "outputCount"> {
  readonly predictor: LinearPredictor;
  readonly rows: number;
  readonly logWeight: number;
  /** Whether any weight differs from 1. */
  readonly isWeighted: boolean;
  /** The sequential sum of squares of each `kept` column. */
  readonly gains: Float64Array;
  readonly rss: number;
  /** With fixed effects: the sum of squares of y about its mean. The other sums of squares are within the effects. */
  readonly overallSumOfSquares?: number;
}

/** The row count minus the number of coefficients and of absorbed parameters. */
export function countResidualDegreesOfFreedom(fit: OlsFit): number {
  return fit.rows - getRank(fit) - getAbsorbedCount(fit.predictor);
}

/** The serialized state of a least-squares model. */
export interface RegressionState extends OlsFit {
  /** `fStatistic` is the Wald statistic of all slopes, divided by their count. */
  readonly robust?: RobustCovariance & { readonly fStatistic: number };
  readonly level: number;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
}

/** Each row's residual. `design` ends with y. */
export function computeResiduals({ means, predictor }: OlsFit, design: DesignMatrix): Float64Array {
  return design.multiplyVector(Float64Array.of(...predictor.coefficients.map((value) => -value), 1), means);
}

/** Reads a saved {@link RegressionState}. */
export const readRegressionState: Reader<RegressionState> = (value, path) => {
  const state = createObjectReader<RegressionState>({
    predictor: readSingleOutputPredictor,
    ...createCenteredFitReaders(),
    rows: readNumber,
    logWeight: readNumber,
    isWeighted: readFlag,
    gains: readFloat64Array,
    rss: readNumber,
    overallSumOfSquares: createOptionalReader(readNumber),
    robust: createOptionalReader(createObjectReader({ ...createRobustReaders(), fStatistic: readNumber })),
    level: readFiniteNumber,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  })(value, path);
  const { kept: pivotColumns, means, gains: sequentialSumsOfSquares, rows: rowCount, level } = state;
  const columnCount = state.predictor.coefficients.length;
  assertValidCenteredFit(state, columnCount, path);
  assertValidModel(
    means.length === columnCount + 1 && sequentialSumsOfSquares.length === pivotColumns.length,
    `${path} has array lengths inconsistent with its ${columnCount} columns`,
  );
  assertValidModel(
    Number.isSafeInteger(rowCount) && rowCount >= getRank(state),
    `${path}.rows must be an integer of at least the rank; got ${rowCount}`,
  );
  assertValidModel(level > 0 && level < 1, `${path}.level must be between 0 and 1; got ${level}`);
  return state;
};
