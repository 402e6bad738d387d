import { Matrix } from "../linalg/matrix.ts";
import { BaseClassifier } from "../model/classifier.ts";
import type { LinearPredictor } from "../model/linear-predictor.ts";
import { assertValidModel } from "../model/serialization.ts";
import type { Label } from "../model/types.ts";

/** The state common to all linear classifiers. */
export interface LinearClassifierState {
  /** One output for two classes; otherwise one per class. */
  readonly predictor: LinearPredictor;
  readonly classes: readonly Label[];
  readonly converged: boolean;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
}

/** The number of raw scores per row. */
export function countOutputs(classes: readonly Label[]): number {
  return classes.length === 2 ? 1 : classes.length;
}

/** Throws if a saved classifier's output count does not match its classes. */
export function checkOutputCount({ predictor, classes }: LinearClassifierState): void {
  assertValidModel(
    predictor.intercepts.length === countOutputs(classes),
    `expected ${countOutputs(classes)} intercepts for ${classes.length} classes, got ${predictor.intercepts.length}`,
  );
}

/** A classifier whose scores are linear in the features. */
export abstract class LinearClassifier<Class extends Label> extends BaseClassifier<Class> {
  readonly classes: readonly Class[];
  readonly featureNames: readonly string[];
  /** In original units. For two classes, one per feature, for the second class; otherwise features × classes. */
  readonly coefficients: Float64Array | Matrix;
  /** For two classes. */
  readonly intercept: number | undefined;
  /** For more than two classes. */
  readonly intercepts: Float64Array | undefined;
  readonly converged: boolean;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;

  constructor(
    { predictor, classes, converged, warnings, isInterrupted }: LinearClassifierState,
    featureNames: readonly string[],
  ) {
    super();
    // Defensive copies, so that mutating them cannot change the model's predictions.
    const [coefficients, intercepts] = [predictor.coefficients.slice(), predictor.intercepts.slice()];
    const isBinary = classes.length === 2;
    this.classes = classes as readonly Class[];
    this.featureNames = featureNames;
    this.coefficients = isBinary
      ? coefficients
      : Matrix.fromColumnMajor(coefficients, featureNames.length, classes.length);
    this.intercept = isBinary ? intercepts[0] : undefined;
    this.intercepts = isBinary ? undefined : intercepts;
    this.converged = converged;
    this.warnings = Object.freeze(warnings);
    this.isInterrupted = isInterrupted;
  }
}
