// Fitted forests. A decision tree is a forest with one tree. This file imports no training code.
import { Displayable, type DisplayTable, formatNumber, type Report } from "../../core/display.ts";
import { checkOptions, createIntegerRule } from "../../core/options.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { BaseClassifier, readSavedClasses } from "../../model/classifier.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  createOptionalReader,
  parseSavedModel,
  readFlag,
  readInteger,
  readNumber,
  readSavedModel,
  readString,
  type SavedModel,
} from "../../model/serialization.ts";
import type { Classifier, Label, PredictOptions, Regressor } from "../../model/types.ts";
import type { Input } from "../../table/input.ts";
import {
  computeImportance,
  describeTrees,
  type Ensemble,
  type ImportanceKind,
  readEnsemble,
  saveTrees,
} from "../ensemble.ts";
import { scoreInput } from "../predict/index.ts";
import { computeClassContributions, computeContributions, getExplainedClassIndex } from "../shap/tree-shap.ts";
import { describeRules } from "./decision-rules.ts";

/** The out-of-bag evaluation: each training row is predicted by the trees that were not grown on it. */
export interface OutOfBag {
  /** The number of rows that are out of bag for at least one tree, within a random sample of at most 131,072. */
  readonly rows: number;
  /** The log loss for classification, and the mean squared error for regression. */
  readonly loss: number;
  /** The accuracy for classification, and R² for regression. */
  readonly score: number;
}

/** The state of a fitted forest. */
export interface ForestState {
  /** The prediction is the mean over trees: a value, the probability of the second of two classes, or of each class. */
  readonly ensemble: Ensemble;
  readonly smoothing: number;
  readonly outOfBag?: OutOfBag;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
}

type ScoreOptions = Pick<PredictOptions, "threads">;

const VERSION = 1;

function divideByTreeCount(sums: Matrix, { trees }: Ensemble): Matrix {
  const { data } = sums;
  for (let index = 0; index < data.length; index++) data[index] /= trees.length;
  return sums;
}

function computeMeanPrediction(ensemble: Ensemble, x: Input, options?: ScoreOptions): Matrix {
  const validatedOptions = options && checkOptions("predict", options, { threads: createIntegerRule(1, 1024) });
  return divideByTreeCount(scoreInput(ensemble, x, validatedOptions?.threads), ensemble);
}

function createReport(
  state: ForestState,
  taskLabel: string,
  metricNames: [string, string],
  createRulesGrid: () => DisplayTable,
): Report {
  const { ensemble, smoothing, outOfBag, warnings } = state;
  const { length: treeCount } = ensemble.trees;
  const title = `${treeCount === 1 ? `Decision tree for ${taskLabel}:` : `Random forest for ${taskLabel}: ${treeCount} trees,`} smoothing ${formatNumber(smoothing)}`;
  const scoreLines = outOfBag
    ? [
        `Out of bag, on ${outOfBag.rows} rows: ${metricNames[0]} ${formatNumber(outOfBag.loss)}, ${metricNames[1]} ${formatNumber(outOfBag.score)}`,
      ]
    : [];
  return {
    title,
    parts: [...scoreLines, ...describeTrees(ensemble), ...(treeCount === 1 ? [createRulesGrid()] : []), ...warnings],
  };
}

/** A random forest or a decision tree for regression. */
export class ForestRegressor extends Displayable implements Regressor {
  readonly #state: ForestState;
  readonly featureNames: readonly string[];
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
  /** The number of trees. */
  readonly trees: number;
  /** The `smoothing` option, or the value selected automatically. */
  readonly smoothing: number;
  /** Undefined for a decision tree, and if no row was out of bag. */
  readonly outOfBag: OutOfBag | undefined;

  /** @internal Use `fitRandomForestRegressor`, `fitDecisionTreeRegressor` or {@link loadForest}. */
  constructor(state: ForestState) {
    super();
    this.#state = state;
    this.featureNames = state.ensemble.schema.names;
    this.warnings = Object.freeze(state.warnings);
    this.isInterrupted = state.isInterrupted;
    this.trees = state.ensemble.trees.length;
    this.smoothing = state.smoothing;
    this.outOfBag = Object.freeze(state.outOfBag);
    Object.freeze(this);
  }

  /** Each row's predicted mean. */
  predict(x: Input, options?: ScoreOptions): Float64Array {
    return computeMeanPrediction(this.#state.ensemble, x, options).data;
  }

  /** TreeSHAP values as rows × (features + 1), the expected prediction last. Each row sums to its prediction. */
  contributions(x: Input): Matrix {
    return divideByTreeCount(computeContributions(this.#state.ensemble, x, 0), this.#state.ensemble);
  }

  /** Each feature's fraction of the total impurity decrease, or its split count, in the order of `featureNames`. */
  importance(kind: ImportanceKind = "gain"): Float64Array {
    return computeImportance(this.#state.ensemble, kind);
  }

  /** A summary, for display. */
  report(): Report {
    const createRulesGrid = (): DisplayTable => describeRules(this.#state.ensemble, ["mean"], (means) => means);
    return createReport(this.#state, "numbers", ["mean squared error", "R²"], createRulesGrid);
  }

  /** The model as plain data, for {@link loadForest}. */
  toJSON(): SavedModel {
    return saveTrees("forestRegressor", VERSION, this.#state);
  }
}

/** A random forest or a decision tree for classification. */
export class ForestClassifier<Class extends Label = Label> extends BaseClassifier<Class> implements Classifier<Class> {
  readonly #state: ForestState;
  readonly classes: readonly Class[];
  readonly featureNames: readonly string[];
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
  /** The number of trees. */
  readonly trees: number;
  /** The `smoothing` option, or the value selected automatically. */
  readonly smoothing: number;
  /** Undefined for a decision tree, and if no row was out of bag. */
  readonly outOfBag: OutOfBag | undefined;

  /** @internal Use `fitRandomForestClassifier`, `fitDecisionTreeClassifier` or {@link loadForest}. */
  constructor(state: ForestState & { readonly classes: readonly Class[] }) {
    super();
    this.#state = state;
    this.classes = state.classes;
    this.featureNames = state.ensemble.schema.names;
    this.warnings = Object.freeze(state.warnings);
    this.isInterrupted = state.isInterrupted;
    this.trees = state.ensemble.trees.length;
    this.smoothing = state.smoothing;
    this.outOfBag = Object.freeze(state.outOfBag);
    Object.freeze(this);
  }

  /** Probabilities as rows × classes. */
  predictDistribution(x: Input, options?: ScoreOptions): Matrix {
    const { rows: rowCount, columns: columnCount, data } = computeMeanPrediction(this.#state.ensemble, x, options);
    const distribution = Matrix.zeros(rowCount, this.classes.length);
    const outputOffset = columnCount === 1 ? rowCount : 0;
    // Rounding error can put a probability slightly outside [0, 1].
    for (let index = 0; index < data.length; index++)
      distribution.data[outputOffset + index] = Math.min(1, Math.max(0, data[index]));
    for (let row = 0; row < outputOffset; row++) distribution.data[row] = 1 - distribution.data[outputOffset + row];
    return distribution;
  }

  /**
   * TreeSHAP values as rows × (features + 1), the expected probability last. Each row sums to its probability of
   * `label`; by default of the second of two classes.
   */
  contributions(x: Input, label?: Class): Matrix {
    const { ensemble } = this.#state;
    return divideByTreeCount(
      computeClassContributions(ensemble, x, getExplainedClassIndex(this.classes, label), this.trees),
      ensemble,
    );
  }

  /** Each feature's fraction of the total impurity decrease, or its split count, in the order of `featureNames`. */
  importance(kind: ImportanceKind = "gain"): Float64Array {
    return computeImportance(this.#state.ensemble, kind);
  }

  /** A summary, for display. */
  report(): Report {
    const createRulesGrid = (): DisplayTable =>
      describeRules(this.#state.ensemble, ["class", "probability"], (means) => {
        const probabilities = means.length === 1 ? [1 - means[0], means[0]] : means;
        const maxProbability = Math.max(...probabilities);
        return [String(this.classes[probabilities.indexOf(maxProbability)]), maxProbability];
      });
    return createReport(this.#state, "classes", ["log loss", "accuracy"], createRulesGrid);
  }

  /** The model as plain data, for {@link loadForest}. */
  toJSON(): SavedModel {
    return saveTrees("forestClassifier", VERSION, this.#state);
  }
}

/** Restores a forest or a decision tree from `JSON.stringify(model)`. Unlike `loadModel`, it bundles no other family. */
export function loadForest<Loaded extends ForestClassifier | ForestRegressor = ForestClassifier | ForestRegressor>(
  saved: string | object,
): Loaded {
  const parsedModel = parseSavedModel(saved);
  const kind = parsedModel.kind === "forestRegressor" ? parsedModel.kind : "forestClassifier";
  const readState = createObjectReader({
    smoothing: readNumber,
    outOfBag: createOptionalReader(createObjectReader({ rows: readInteger, loss: readNumber, score: readNumber })),
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
    ensemble: readEnsemble,
  });
  const state = readSavedModel(parsedModel, kind, VERSION, readState);
  const { trees, baseScores, leafWidth } = state.ensemble;
  assertValidModel(
    trees.length > 0 && leafWidth === baseScores.length,
    `model.ensemble must have at least 1 tree and leafWidth ${baseScores.length}; got ${trees.length} trees and leafWidth ${leafWidth}`,
  );
  if (kind === "forestRegressor") {
    assertValidModel(leafWidth === 1, `model.ensemble.leafWidth must be 1 for a regressor; got ${leafWidth}`);
    return new ForestRegressor(state) as Loaded;
  }
  const { classes } = createObjectReader({ classes: readSavedClasses })(parsedModel, "model");
  assertValidModel(
    Math.max(2, leafWidth) === classes.length,
    `model.classes must have ${Math.max(2, leafWidth)} items for leafWidth ${leafWidth}; got ${classes.length}`,
  );
  return new ForestClassifier({ ...state, classes }) as Loaded;
}
