// A fitted model with conformal prediction intervals or prediction sets.

import { type Report, withDisplay } from "../core/display.ts";
import { checkOptions, createNumberRule, deferredRule } from "../core/options.ts";
import type { FitStatus } from "../core/progress.ts";
import type { Intervals } from "../linear/ols/model.ts";
import { withIntervalsDisplay } from "../model/intervals-display.ts";
import { isClassifier } from "../model/is-classifier.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  createOptionalReader,
  readFiniteArray,
  readFiniteNumber,
  readFlag,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../model/serialization.ts";
import type { Classifier, Label, Model, PredictOptions, Regressor } from "../model/types.ts";
import { createNestedReader, getReport } from "../preprocessing/pipeline-model.ts";
import type { Input } from "../table/input.ts";
import { matchColumns } from "../table/schema.ts";
import { Table } from "../table/table.ts";
import { loadGbdt } from "../trees/boosted-model.ts";

/** Options of `predictInterval` and `predictSet` of a conformal model. All but `level` go to the wrapped model. */
export interface ConformalOptions extends Omit<PredictOptions, "threshold"> {
  /** The probability that a new row's y is covered. Default 0.95. */
  readonly level?: number;
}

/** A regressor from `createConformalEstimator`. */
export interface ConformalRegressor<FittedModel extends Model = Regressor> extends Regressor {
  /** The wrapped model, fitted on all rows. */
  readonly model: FittedModel;
  readonly isInterrupted: boolean;
  /** Intervals for new values of y. `standardError` is NaN. Bounds are infinite if there were too few rows for `level`. */
  predictInterval(x: Input, options?: ConformalOptions): Intervals;
}

/** A classifier from `createConformalEstimator`. */
export interface ConformalClassifier<Class extends Label = Label, FittedModel extends Model = Classifier<Class>>
  extends Classifier<Class> {
  /** The wrapped model, fitted on all rows. */
  readonly model: FittedModel;
  readonly isInterrupted: boolean;
  /** Each row's classes whose probability reaches the conformal threshold, the most probable first. A set may be empty. */
  predictSet(x: Input, options?: ConformalOptions): Class[][];
}

/** The conformal model that wraps `FittedModel`. */
export type ConformalModel<FittedModel extends Model = Model> =
  FittedModel extends Classifier<infer Class>
    ? ConformalClassifier<Class, FittedModel>
    : ConformalRegressor<FittedModel>;

/** The state of a conformal model. */
export interface ConformalState extends FitStatus {
  readonly model: Model;
  /** Predicts the relative size of the error. Its last feature is the prediction of `model`. */
  readonly noiseModel?: Model;
  /** The columns that `x` is matched to, which include the other features of `noiseModel`. */
  readonly inputNames: readonly string[];
  /** Held-out nonconformity scores, ascending. */
  readonly scores: Float64Array;
  /** The highest level at which each of `scores` is a valid bound. */
  readonly levels: Float64Array;
  /** The number of held-out rows or trials. */
  readonly sampleSize: number;
}

const KIND = "conformal";
const VERSION = 1;
const DEFAULT_LEVEL = 0.95;
/** Absorbs the rounding error of cumulative weights where `level` is exactly k / (n + 1). */
const LEVEL_TOLERANCE = 1e-12;
/** Added to a relative error size, whose mean is 1, so that no score is divided by almost 0. */
const MIN_NOISE_SCALE = 0.02;

/** The relative error size of each row of `noiseFeatures`. */
export function predictNoiseScales(noiseModel: Model, noiseFeatures: Table): Float64Array {
  return (noiseModel.predict(noiseFeatures) as Float64Array).map((scale) => scale + MIN_NOISE_SCALE);
}

function createNoiseFeatures(noiseModel: Model, inputNames: readonly string[], x: Input, values: Float64Array): Table {
  const names = noiseModel.featureNames;
  const columns = names.length > 1 ? (matchColumns(inputNames, x) as Table).select(names.slice(0, -1)).columns : [];
  return new Table(values.length, names, [...columns, { type: "number", values }]);
}

/** Creates a conformal model from its state. */
export function createConformalModel(state: ConformalState): Model {
  const { model, noiseModel, inputNames, scores, levels, sampleSize, warnings, isInterrupted } = state;

  function readOptions(methodName: string, options?: ConformalOptions): [number, PredictOptions] {
    const { level = DEFAULT_LEVEL, ...predictOptions } = checkOptions(methodName, options, {
      level: createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }),
      offset: deferredRule,
      unseen: deferredRule,
      threads: deferredRule,
    });
    return [scores[levels.findIndex((maxLevel) => maxLevel >= level - LEVEL_TOLERANCE)] ?? Infinity, predictOptions];
  }

  function predictInterval(x: Input, options?: ConformalOptions): Intervals {
    const [maxScore, predictOptions] = readOptions("predictInterval", options);
    const predicted = new Float64Array(model.predict(x, predictOptions) as ArrayLike<number>);
    const scales =
      noiseModel && predictNoiseScales(noiseModel, createNoiseFeatures(noiseModel, inputNames, x, predicted));
    return withIntervalsDisplay({
      predicted,
      lower: predicted.map((value, row) => value - maxScore * (scales?.[row] ?? 1)),
      upper: predicted.map((value, row) => value + maxScore * (scales?.[row] ?? 1)),
      standardError: new Float64Array(predicted.length).fill(Number.NaN),
    });
  }

  function predictSet(classifier: Classifier, x: Input, options?: ConformalOptions): Label[][] {
    const [maxScore, predictOptions] = readOptions("predictSet", options);
    const distribution = classifier.predictDistribution(x, predictOptions);
    const classIndices = [...classifier.classes.keys()];
    return Array.from({ length: distribution.rows }, (_, row) =>
      classIndices
        .filter((index) => -distribution.get(row, index) <= maxScore)
        .sort((first, second) => distribution.get(row, second) - distribution.get(row, first))
        .map((index) => classifier.classes[index]),
    );
  }

  function createReport(): Report {
    const { title, parts } = getReport(model);
    const output = isClassifier(model) ? "sets" : `intervals of ${noiseModel ? "varying" : "constant"} width`;
    const ownWarnings = warnings.filter((warning) => !model.warnings?.includes(warning));
    return {
      title: `Conformal prediction ${output}, from ${sampleSize} held-out observations`,
      parts: [title, ...parts, ...ownWarnings.map((warning) => `Warning: ${warning}`)],
    };
  }

  const members = isClassifier(model)
    ? {
        classes: model.classes,
        predictProbability: model.predictProbability.bind(model),
        predictDistribution: model.predictDistribution.bind(model),
        predictSet: (x: Input, options?: ConformalOptions) => predictSet(model, x, options),
      }
    : { predictInterval };
  const conformalModel = {
    model,
    featureNames: model.featureNames,
    warnings: Object.freeze([...warnings]),
    isInterrupted,
    predict: model.predict.bind(model),
    ...members,
    report: createReport,
    toJSON: () => serializeModel(KIND, VERSION, state),
  };
  return Object.freeze(withDisplay(conformalModel, createReport));
}

/** Loads a conformal model without training code. `loadNested` loads the wrapped model: pass its family's loader. */
export function loadConformalModel<Loaded = ConformalRegressor | ConformalClassifier>(
  saved: string | object,
  loadNested: (nestedModel: SavedModel) => unknown,
): Loaded {
  const readState = createObjectReader<ConformalState>({
    model: createNestedReader<Model>(loadNested, "predict"),
    noiseModel: createOptionalReader(createNestedReader<Model>(loadGbdt, "predict")),
    inputNames: createArrayReader(readString),
    scores: readFiniteArray,
    levels: readFiniteArray,
    sampleSize: readFiniteNumber,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  const state = readSavedModel(saved, KIND, VERSION, readState);
  assertValidModel(state.scores.length === state.levels.length, "model.levels must have the length of model.scores");
  return createConformalModel(state) as Loaded;
}
