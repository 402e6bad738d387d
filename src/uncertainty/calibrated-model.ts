// A classifier whose probabilities pass through one monotone map per class.
import type { Report } from "../core/display.ts";
import type { FitStatus } from "../core/progress.ts";
import { Matrix } from "../linalg/matrix.ts";
import { BaseClassifier, computeClassProbabilities } from "../model/classifier.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createObjectReader,
  type Reader,
  readFiniteArray,
  readFiniteNumber,
  readFlag,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../model/serialization.ts";
import type { Classifier, Label, PredictOptions } from "../model/types.ts";
import { createNestedReader, getReport } from "../preprocessing/pipeline-model.ts";
import type { Input } from "../table/input.ts";

/** A piecewise linear function, constant beyond its first and last knot. */
export interface IsotonicMap {
  /** Strictly ascending. */
  readonly knots: Float64Array;
  readonly values: Float64Array;
}

/** A linear function of the log-odds. */
export interface SigmoidMap {
  readonly intercept: number;
  readonly slope: number;
}

/** The state of a {@link CalibratedClassifier}. */
export interface CalibratedState<FittedModel extends Classifier = Classifier> extends FitStatus {
  readonly model: FittedModel;
  readonly method: "isotonic" | "sigmoid";
  /** One for each class, or one for the second of two classes. */
  readonly maps: readonly (IsotonicMap | SigmoidMap)[];
}

const KIND = "calibratedClassifier";
const VERSION = 1;

/** The log-odds of `probability`, which is first clipped so that 0 and 1 give finite values. */
export function computeLogOdds(probability: number): number {
  const clipped = Math.min(1 - Number.EPSILON, Math.max(Number.EPSILON, probability));
  return Math.log(clipped / (1 - clipped));
}

function interpolateLinearly({ knots, values }: IsotonicMap, probability: number): number {
  let [low, high] = [0, knots.length - 1];
  if (probability <= knots[low]) return values[low];
  if (probability >= knots[high]) return values[high];
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if (knots[middle] <= probability) low = middle;
    else high = middle;
  }
  return values[low] + (values[high] - values[low]) * ((probability - knots[low]) / (knots[high] - knots[low]));
}

function applyMap(map: IsotonicMap | SigmoidMap, probabilities: Float64Array): Float64Array {
  if ("knots" in map) return probabilities.map((probability) => interpolateLinearly(map, probability));
  const scores = probabilities.map((probability) => map.intercept + map.slope * computeLogOdds(probability));
  return computeClassProbabilities(Matrix.fromColumnMajor(scores, scores.length, 1)).column(1);
}

/** The model that an estimator from `createCalibratedEstimator` returns. */
export class CalibratedClassifier<
  Class extends Label = Label,
  FittedModel extends Classifier<Class> = Classifier<Class>,
> extends BaseClassifier<Class> {
  /** The uncalibrated model, fitted on all rows. */
  readonly model: FittedModel;
  readonly method: "isotonic" | "sigmoid";
  readonly classes: readonly Class[];
  readonly featureNames: readonly string[];
  readonly warnings: readonly string[];
  readonly isInterrupted: boolean;
  readonly #state: CalibratedState;

  /** @internal */
  constructor(state: CalibratedState<FittedModel>) {
    super();
    this.#state = state;
    this.model = state.model;
    this.method = state.method;
    this.classes = state.model.classes;
    this.featureNames = state.model.featureNames;
    this.warnings = Object.freeze([...state.warnings]);
    this.isInterrupted = state.isInterrupted;
    Object.freeze(this);
  }

  /** Calibrated probabilities as rows × classes. With more than two classes, each row is normalized to sum to 1. */
  predictDistribution(x: Input, options?: PredictOptions): Matrix {
    const uncalibrated = this.model.predictDistribution(x, options);
    const { rows: rowCount, columns: classCount } = uncalibrated;
    const { maps } = this.#state;
    const columns = maps.map((map, index) => applyMap(map, uncalibrated.column(classCount - maps.length + index)));
    if (classCount === 2) columns.unshift(columns[0].map((probability) => 1 - probability));
    const distribution = Matrix.zeros(rowCount, classCount);
    for (let row = 0; row < rowCount; row++) {
      const total = columns.reduce((sum, column) => sum + column[row], 0);
      for (let index = 0; index < classCount; index++)
        distribution.data[row + index * rowCount] = total === 0 ? 1 / classCount : columns[index][row] / total;
    }
    return distribution;
  }

  /** The method, and the wrapped model's report. */
  report(): Report {
    const { title, parts } = getReport(this.model);
    const ownWarnings = this.warnings.filter((warning) => !this.model.warnings?.includes(warning));
    return {
      title: `Classifier with ${this.method} calibration`,
      parts: [title, ...parts, ...ownWarnings.map((warning) => `Warning: ${warning}`)],
    };
  }

  /** The saved form, for `loadModel` or {@link loadCalibratedModel}. */
  toJSON(): SavedModel {
    return serializeModel(KIND, VERSION, this.#state);
  }
}

const readMap: Reader<IsotonicMap | SigmoidMap> = (value, path) => {
  if (!("knots" in Object(value)))
    return createObjectReader({ intercept: readFiniteNumber, slope: readFiniteNumber })(value, path);
  const map = createObjectReader({ knots: readFiniteArray, values: readFiniteArray })(value, path);
  const hasValidLengths = map.knots.length > 0 && map.knots.length === map.values.length;
  assertValidModel(hasValidLengths, `${path} must have at least 1 knot, and 1 value for each knot`);
  return map;
};

/** Loads a calibrated classifier without training code. `loadNested` loads the wrapped model: pass its family's loader. */
export function loadCalibratedModel(
  saved: string | object,
  loadNested: (nestedModel: SavedModel) => unknown,
): CalibratedClassifier {
  const readState = createObjectReader<CalibratedState>({
    model: createNestedReader<Classifier>(loadNested, "predictDistribution"),
    method: createEnumReader("isotonic", "sigmoid"),
    maps: createArrayReader(readMap),
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  const state = readSavedModel(saved, KIND, VERSION, readState);
  const mapCount = state.model.classes.length === 2 ? 1 : state.model.classes.length;
  assertValidModel(state.maps.length === mapCount, `model.maps must have ${mapCount} entries`);
  return new CalibratedClassifier(state);
}
