// Boosted models, trained or imported. This file imports no training code.
import { Displayable, formatNumber, type Report } from "../core/display.ts";
import { checkOptions, createIntegerRule, deferredRule } from "../core/options.ts";
import type { Matrix } from "../linalg/matrix.ts";
import { LINKS } from "../loss/link.ts";
import { BaseClassifier, computeClassProbabilities, readSavedClasses } from "../model/classifier.ts";
import { readPredictionOffset } from "../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  parseSavedModel,
  readBoolean,
  readFlag,
  readFloat64Array,
  readInteger,
  readNumber,
  readSavedModel,
  readString,
  type SavedModel,
} from "../model/serialization.ts";
import type { Classifier, Label, PredictOptions, Regressor } from "../model/types.ts";
import type { Input } from "../table/input.ts";
import {
  computeImportance,
  describeTrees,
  type Ensemble,
  type ImportanceKind,
  readEnsemble,
  saveTrees,
} from "./ensemble.ts";
import { scoreInput } from "./predict/index.ts";
import { computeClassContributions, computeContributions, getExplainedClassIndex } from "./shap/tree-shap.ts";

/** The loss after each trained round, including rounds that early stopping discarded. */
export interface BoostingHistory {
  readonly trainingLoss?: Float64Array;
  readonly validationLoss?: Float64Array;
  readonly trainingAuc?: Float64Array;
  readonly validationAuc?: Float64Array;
}

/** The state common to all boosted models. */
export interface BoostedState {
  /** One output, or one for each of three or more classes. `leafWidth` is 1. */
  readonly ensemble: Ensemble;
  /** The name of the loss that was minimized, such as "binary", "multiclass", "squared" or "poisson". */
  readonly objective: string;
  /** Whether the model was fitted with an offset: true, or the name of the offset's column. */
  readonly offset?: boolean | string;
  readonly history: BoostingHistory;
  /** The training loss of `ensemble`, if it was refitted or averaged after the search that `history` records. */
  readonly refitLoss?: number;
  /** The number of fold models that `ensemble` averages, if any. `history` is that of the first. */
  readonly foldModelCount?: number;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
}

/** The state of a {@link GbdtRegressor}. */
export interface GbdtRegressorState extends BoostedState {
  /** The link function: the sum of the trees is link(mean). */
  readonly link: "identity" | "log" | "logit";
}

/** The state of a {@link GbdtClassifier}. */
export interface GbdtClassifierState<Class extends Label = Label> extends BoostedState {
  readonly classes: readonly Class[];
}

type ScoreOptions = Pick<PredictOptions, "offset" | "threads">;
type OffsetOption = Pick<PredictOptions, "offset">;

const VERSION = 1;

function computeRawScores({ ensemble, offset: fittedOffset }: BoostedState, x: Input, options?: ScoreOptions): Matrix {
  const checkedOptions =
    options && checkOptions("predict", options, { offset: deferredRule, threads: createIntegerRule(1, 1024) });
  const scores = scoreInput(ensemble, x, checkedOptions?.threads);
  const offset = readPredictionOffset(fittedOffset, checkedOptions?.offset, x, scores.rows);
  if (offset)
    for (let index = 0; index < scores.data.length; index++) scores.data[index] += offset[index % scores.rows];
  return scores;
}

/** An offset belongs to no feature, so it is added to the expected score. */
function addOffsetToContributions(
  state: BoostedState,
  contributions: Matrix,
  x: Input,
  options?: OffsetOption,
  sign = 1,
): Matrix {
  const checkedOptions = checkOptions("contributions", options, { offset: deferredRule });
  const offset = readPredictionOffset(state.offset, checkedOptions.offset, x, contributions.rows);
  const expectedScores = contributions.column(contributions.columns - 1);
  if (offset) for (let row = 0; row < offset.length; row++) expectedScores[row] += sign * offset[row];
  return contributions;
}

function countRounds({ ensemble, foldModelCount }: BoostedState): number {
  return Math.ceil(ensemble.trees.length / ensemble.baseScores.length / (foldModelCount || 1));
}

function createReport(title: string, state: BoostedState): Report {
  const { ensemble, objective, history, refitLoss, foldModelCount, warnings } = state;
  const roundCount = countRounds(state);
  // After a refit or averaging, `history` describes another model.
  const metrics =
    refitLoss === undefined
      ? ([
          ["Training loss", history.trainingLoss?.[roundCount - 1]],
          ["validation loss", history.validationLoss?.[roundCount - 1]],
          ["validation AUC", history.validationAuc?.[roundCount - 1]],
        ] as const)
      : ([["Training loss", refitLoss]] as const);
  const formattedMetrics = metrics.flatMap(([name, value]) =>
    value === undefined ? [] : `${name} ${formatNumber(value)}`,
  );
  return {
    title: `${title} (${objective}): ${roundCount} rounds`,
    parts: [
      ...(formattedMetrics.length > 0 ? [formattedMetrics.join(", ")] : []),
      ...(foldModelCount ? [`The mean of ${foldModelCount} fold models`] : []),
      ...describeTrees(ensemble),
      ...warnings,
    ],
  };
}

/** A gradient-boosted tree regressor. */
export class GbdtRegressor extends Displayable implements Regressor {
  /** @internal */
  readonly state: GbdtRegressorState;
  readonly featureNames: readonly string[];
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
  readonly objective: string;
  /** The number of boosting rounds in the model; for an average of fold models, their mean. */
  readonly rounds: number;
  readonly history: BoostingHistory;

  /** @internal Use `fitGbdtRegressor` or {@link loadGbdt}. */
  constructor(state: GbdtRegressorState) {
    super();
    this.state = state;
    this.featureNames = state.ensemble.schema.names;
    this.warnings = Object.freeze([...state.warnings]);
    this.isInterrupted = state.isInterrupted;
    this.objective = state.objective;
    this.rounds = countRounds(state);
    this.history = state.history;
    Object.freeze(this);
  }

  /** Each row's predicted mean, or quantile. */
  predict(x: Input, options?: ScoreOptions): Float64Array {
    const means = LINKS[this.state.link].computeMeans(this.predictScores(x, options));
    // The logit link gives a column per class; the mean of y is the probability of the second.
    return means.columns > 1 ? means.column(1).slice() : means.data;
  }

  /** The raw scores (sums of the trees, on the link scale), as rows × 1. */
  predictScores(x: Input, options?: ScoreOptions): Matrix {
    return computeRawScores(this.state, x, options);
  }

  /** TreeSHAP values as rows × (features + 1), the expected score last. Each row sums to its `predictScores`. */
  contributions(x: Input, options?: OffsetOption): Matrix {
    return addOffsetToContributions(this.state, computeContributions(this.state.ensemble, x, 0), x, options);
  }

  /** Each feature's fraction of the total gain, or its split count, in the order of `featureNames`. */
  importance(kind: ImportanceKind = "gain"): Float64Array {
    return computeImportance(this.state.ensemble, kind);
  }

  /** A summary, for display. */
  report(): Report {
    return createReport("Boosted regression trees", this.state);
  }

  /** The model as a JSON-serializable object, for {@link loadGbdt}. */
  toJSON(): SavedModel {
    return saveTrees("gbdtRegressor", VERSION, this.state);
  }
}

/** A gradient-boosted tree classifier. */
export class GbdtClassifier<Class extends Label = Label> extends BaseClassifier<Class> implements Classifier<Class> {
  /** @internal */
  readonly state: GbdtClassifierState<Class>;
  readonly featureNames: readonly string[];
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
  readonly classes: readonly Class[];
  readonly objective: string;
  /** The number of boosting rounds in the model; for an average of fold models, their mean. */
  readonly rounds: number;
  readonly history: BoostingHistory;

  /** @internal Use `fitGbdtClassifier` or {@link loadGbdt}. */
  constructor(state: GbdtClassifierState<Class>) {
    super();
    this.state = state;
    this.featureNames = state.ensemble.schema.names;
    this.warnings = Object.freeze([...state.warnings]);
    this.isInterrupted = state.isInterrupted;
    this.classes = state.classes;
    this.objective = state.objective;
    this.rounds = countRounds(state);
    this.history = state.history;
    Object.freeze(this);
  }

  /** Probabilities as rows × classes. */
  predictDistribution(x: Input, options?: ScoreOptions): Matrix {
    return computeClassProbabilities(this.predictScores(x, options));
  }

  /** The raw scores: one column of log-odds of the second class, or one column per class for 3 or more classes. */
  predictScores(x: Input, options?: ScoreOptions): Matrix {
    return computeRawScores(this.state, x, options);
  }

  /**
   * TreeSHAP values as rows × (features + 1), the expected score last. Each row sums to the score of `label`: by
   * default, the log-odds of the second of two classes.
   */
  contributions(x: Input, label?: Class, options?: OffsetOption): Matrix {
    const classIndex = getExplainedClassIndex(this.classes, label);
    const sign = classIndex === 0 && this.state.ensemble.baseScores.length === 1 ? -1 : 1;
    return addOffsetToContributions(
      this.state,
      computeClassContributions(this.state.ensemble, x, classIndex, 0),
      x,
      options,
      sign,
    );
  }

  /** Each feature's fraction of the total gain, or its split count, in the order of `featureNames`. */
  importance(kind: ImportanceKind = "gain"): Float64Array {
    return computeImportance(this.state.ensemble, kind);
  }

  /** A summary, for display. */
  report(): Report {
    return createReport("Boosted classification trees", this.state);
  }

  /** The model as a JSON-serializable object, for {@link loadGbdt}. */
  toJSON(): SavedModel {
    return saveTrees("gbdtClassifier", VERSION, this.state);
  }
}

/** Restores a boosted model from `JSON.stringify(model)`. Unlike `loadModel`, it bundles no other family. */
export function loadGbdt<Loaded extends GbdtClassifier | GbdtRegressor = GbdtClassifier | GbdtRegressor>(
  saved: string | object,
): Loaded {
  const savedModel = parseSavedModel(saved);
  const curveReader = createOptionalReader(readFloat64Array);
  const commonReaders = {
    objective: readString,
    offset: createOptionalReader((offset, path) => (typeof offset === "string" ? offset : readBoolean(offset, path))),
    history: createObjectReader({
      trainingLoss: curveReader,
      validationLoss: curveReader,
      trainingAuc: curveReader,
      validationAuc: curveReader,
    }),
    refitLoss: createOptionalReader(readNumber),
    foldModelCount: createOptionalReader(readInteger),
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
    ensemble: readEnsemble,
  };
  if (savedModel.kind === "gbdtRegressor") {
    const linkReader = createEnumReader("identity", "log", "logit");
    const state = readSavedModel(
      savedModel,
      savedModel.kind,
      VERSION,
      createObjectReader({ link: linkReader, ...commonReaders }),
    );
    assertValidModel(
      state.ensemble.baseScores.length === 1,
      `a regressor must have 1 value in ensemble.baseScores; got ${state.ensemble.baseScores.length}`,
    );
    return new GbdtRegressor(state) as Loaded;
  }
  const state = readSavedModel(
    savedModel,
    "gbdtClassifier",
    VERSION,
    createObjectReader({ classes: readSavedClasses, ...commonReaders }),
  );
  const scoredClassCount = Math.max(2, state.ensemble.baseScores.length);
  assertValidModel(
    scoredClassCount === state.classes.length,
    `ensemble.baseScores implies ${scoredClassCount} classes, but classes has ${state.classes.length}`,
  );
  return new GbdtClassifier(state) as Loaded;
}
