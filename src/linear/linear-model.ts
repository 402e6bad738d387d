// Code shared by the linear models. It imports no kernel, so a loaded model predicts without WebAssembly.
import { Displayable, type DisplayTable } from "../core/display.ts";
import { checkOptions, createEnumRule, createIntegerRule, deferredRule } from "../core/options.ts";
import type { FitStatus } from "../core/progress.ts";
import { createCoefficientTable } from "../model/coefficient-table.ts";
import { type LinearPredictor, predictLinearScores, readLinearPredictor } from "../model/linear-predictor.ts";
import {
  assertValidModel,
  createObjectReader,
  type Reader,
  readFloat64Array,
  type SavedModel,
} from "../model/serialization.ts";
import type { PredictOptions, Regressor } from "../model/types.ts";
import { getDesignColumnNames } from "../table/coding.ts";
import type { Input } from "../table/input.ts";

/** The cross-validated mean squared error of each candidate. */
export interface ErrorCurve {
  readonly mean: Float64Array;
  readonly standardError: Float64Array;
}

/** Reads a saved {@link ErrorCurve}. */
export const readErrorCurve: Reader<ErrorCurve> = (value, path) =>
  createObjectReader({ mean: readFloat64Array, standardError: readFloat64Array })(value, path);

/** Reads a saved predictor with one output. */
export const readSingleOutputPredictor: Reader<LinearPredictor> = (value, path) => {
  const predictor = readLinearPredictor(value, path);
  assertValidModel(
    predictor.intercepts.length === 1,
    `${path} must have 1 intercept; got ${predictor.intercepts.length}`,
  );
  return predictor;
};

/** AIC and BIC as R gives them for `lm`: the error variance counts as one more parameter. */
export function computeInformationCriteria(
  { rowCount, logWeight }: { rowCount: number; logWeight: number },
  rss: number,
  rank: number,
): { logLikelihood: number; aic: number; bic: number } {
  const deviance = rowCount * (Math.log((2 * Math.PI * rss) / rowCount) + 1) - logWeight;
  return {
    logLikelihood: -deviance / 2,
    aic: deviance + 2 * (rank + 1),
    bic: deviance + Math.log(rowCount) * (rank + 1),
  };
}

/** Converts all-levels coding to drop-first by absorbing each first level into the intercept, as `unseen` requires. */
function toDropFirstCoding(predictor: LinearPredictor): LinearPredictor {
  if (predictor.coding === "drop first") return predictor;
  const coefficients: number[] = [];
  let [intercept, coefficientIndex] = [predictor.intercepts[0], 0];
  for (const levels of predictor.schema.levels) {
    const firstCoefficient = predictor.coefficients[coefficientIndex++];
    if (levels) intercept += firstCoefficient;
    else coefficients.push(firstCoefficient);
    for (let level = 1; levels && level < levels.length; level++)
      coefficients.push(predictor.coefficients[coefficientIndex++] - firstCoefficient);
  }
  return {
    ...predictor,
    coding: "drop first",
    coefficients: Float64Array.from(coefficients),
    intercepts: Float64Array.of(intercept),
  };
}

/** Validates the predict options of an unpenalized model. */
export function checkPredictOptions(options?: Omit<PredictOptions, "threshold">): PredictOptions {
  const rules = { offset: deferredRule, unseen: createEnumRule("error", "mean"), threads: createIntegerRule(1, 1024) };
  return checkOptions("predict", options, rules);
}

/** A model that predicts one linear function of the design. */
export abstract class LinearModel extends Displayable implements Regressor {
  readonly #predictor: LinearPredictor;
  readonly featureNames: readonly string[];
  /** In original units and in the order of `featureNames`; 0 for an excluded column. */
  readonly coefficients: Float64Array;
  readonly intercept: number;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;

  constructor(predictor: LinearPredictor, { warnings, isInterrupted }: FitStatus) {
    super();
    this.#predictor = toDropFirstCoding(predictor);
    this.featureNames = getDesignColumnNames(predictor.schema, predictor.coding);
    this.coefficients = predictor.coefficients.slice();
    this.intercept = predictor.intercepts[0];
    this.warnings = Object.freeze([...warnings]);
    this.isInterrupted = isInterrupted;
  }

  /** The mean of y at each row. */
  predict(x: Input, options?: Omit<PredictOptions, "threshold">): Float64Array {
    return predictLinearScores(this.#predictor, x, checkPredictOptions(options)).data;
  }

  /** The model as plain data, for `loadModel`. */
  abstract toJSON(): SavedModel;
}

/** Report parts for a model's intercept, nonzero coefficients and warnings. */
export function createCoefficientReportParts({
  intercept,
  coefficients,
  featureNames,
  warnings,
}: LinearModel): (DisplayTable | string)[] {
  const predictor = { coefficients, intercepts: Float64Array.of(intercept) };
  return [
    ...createCoefficientTable(["term", "estimate"], featureNames, predictor),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}
