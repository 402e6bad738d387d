import { Displayable } from "../core/display.ts";
import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset, checkOptions, createNumberRule } from "../core/options.ts";
import { Matrix } from "../linalg/matrix.ts";
import type { Input } from "../table/input.ts";
import { assertValidModel, createArrayReader, type Reader } from "./serialization.ts";
import type { Label, PredictOptions } from "./types.ts";

/** Class probabilities from raw scores: one column of log-odds of the second class, or a column for each class. */
export function computeClassProbabilities(scores: Matrix): Matrix {
  const { rows: rowCount, columns: columnCount, data } = scores;
  const distribution = Matrix.zeros(rowCount, Math.max(2, columnCount));
  const probabilities = distribution.data;
  if (columnCount === 1) {
    for (let row = 0; row < rowCount; row++) {
      // Both probabilities use the smaller odds, so that the one near 0 keeps its relative precision.
      const odds = Math.exp(-Math.abs(data[row]));
      const largerProbability = 1 / (1 + odds);
      const isSecondClass = Number(data[row] > 0);
      probabilities[row + isSecondClass * rowCount] = largerProbability;
      probabilities[row + (1 - isSecondClass) * rowCount] = odds * largerProbability;
    }
    return distribution;
  }
  for (let row = 0; row < rowCount; row++) {
    let maxScore = -Infinity;
    let normalizer = 0;
    for (let index = row; index < data.length; index += rowCount) maxScore = Math.max(maxScore, data[index]);
    for (let index = row; index < data.length; index += rowCount) {
      probabilities[index] = Math.exp(data[index] - maxScore);
      normalizer += probabilities[index];
    }
    for (let index = row; index < data.length; index += rowCount) probabilities[index] /= normalizer;
  }
  return distribution;
}

/** The argmax column of `row`; ties go to the first. */
export function findMostProbableClass({ rows: rowCount, columns: columnCount, data }: Matrix, row: number): number {
  let bestClass = 0;
  for (let classIndex = 1; classIndex < columnCount; classIndex++)
    if (data[row + classIndex * rowCount] > data[row + bestClass * rowCount]) bestClass = classIndex;
  return bestClass;
}

/** Reads a classifier's saved `classes`. */
export const readSavedClasses: Reader<readonly Label[]> = (value, path) => {
  const classes = createArrayReader((label) => label as Label)(value, path);
  const type = typeof classes[0];
  const hasValidLabels =
    ["number", "string", "boolean"].includes(type) && classes.every((label) => typeof label === type);
  assertValidModel(hasValidLabels && classes.length >= 2, `${path} must contain at least 2 labels of one type`);
  return classes;
};

/** Implements `predict` and `predictProbability` in terms of `predictDistribution`. */
export abstract class BaseClassifier<Class extends Label = Label> extends Displayable {
  /** The labels seen in training, sorted. */
  abstract readonly classes: readonly Class[];

  /** Probabilities as rows × classes. */
  abstract predictDistribution(x: Input, options?: PredictOptions): Matrix;

  /** Each row's probability of `label`; by default of the second of two classes. */
  predictProbability(x: Input, label?: Class, options?: PredictOptions): Float64Array {
    const { classes } = this;
    const classIndex = label === undefined && classes.length === 2 ? 1 : classes.indexOf(label as Class);
    if (classIndex < 0) {
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `predictProbability: label must be one of the classes ${formatValueList(classes)}; got ${formatValue(label)}. ` +
          "For all classes at once, use predictDistribution.",
      );
    }
    return this.predictDistribution(x, options).column(classIndex).slice();
  }

  /** Each row's most probable class or, with `threshold`, the second class where its probability exceeds it. */
  predict(x: Input, options?: PredictOptions): Class[] {
    const { classes } = this;
    const { threshold, ...otherOptions } = options ?? {};
    if (threshold !== undefined) {
      checkOptions("predict", { threshold }, { threshold: createNumberRule({ min: 0, max: 1 }) });
      if (classes.length > 2) assertOptionsUnset("predict", { threshold }, ["threshold"], "with more than two classes");
    }
    const distribution = this.predictDistribution(x, options && otherOptions);
    const labels = new Array<Class>(distribution.rows);
    for (let row = 0; row < labels.length; row++) {
      labels[row] =
        classes[
          threshold === undefined
            ? findMostProbableClass(distribution, row)
            : Number(distribution.get(row, 1) > threshold)
        ];
    }
    return labels;
  }
}
