// Fitted penalized models: prediction, display and serialization. This module does not import the solver.

import { Displayable, formatNumber, type Report } from "../core/display.ts";
import { checkOptions, deferredRule } from "../core/options.ts";
import { Matrix } from "../linalg/matrix.ts";
import { getDefaultLink, listFamilies } from "../loss/link.ts";
import type { TieMethod } from "../loss/risk-sets.ts";
import { BaseClassifier, readSavedClasses } from "../model/classifier.ts";
import { createCoefficientTable } from "../model/coefficient-table.ts";
import { type LinearPredictor, predictLinearScores, readLinearPredictor } from "../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  readBoolean,
  readFlag,
  readNumber,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../model/serialization.ts";
import type { Classifier, Label, PredictOptions, Regressor } from "../model/types.ts";
import { getDesignColumnNames } from "../table/coding.ts";
import type { Input } from "../table/input.ts";
import { createDisplayableSearch, type LambdaSearch, readSearch } from "./lambda-curve.ts";
import type { Family, PenaltyName, Pilot } from "./options.ts";

const KIND = "penalized";
const VERSION = 1;

const PENALTY_TITLES = { elasticNet: "Elastic net", group: "Group lasso", mcp: "MCP", scad: "SCAD" };

/** The parameters of a penalty, other than lambda. */
export interface Hyperparameters {
  /** Absent for the elastic net and its special cases. */
  readonly penalty?: Exclude<PenaltyName, "elasticNet">;
  readonly alpha: number;
  /** For an adaptive lasso, MCP and SCAD. */
  readonly gamma?: number;
  /** For an adaptive lasso. */
  readonly pilot?: Pilot;
  /** For a relaxed fit: the weight of the penalized solution. */
  readonly relax?: number;
}

/** The fixed parameters of a model's family. */
export interface FamilyParameters {
  /** Tweedie only. */
  readonly power?: number;
  /** Huber only. */
  readonly delta?: number;
  /** Cox only. */
  readonly ties?: TieMethod;
}

/** The fit summary common to all penalized models. */
export interface PenalizedSummary extends Hyperparameters, FamilyParameters {
  readonly family: Family;
  readonly lambda: number;
  /** The fraction of the null deviance that the fit explains: R² for the Gaussian family. */
  readonly devianceExplained: number;
  readonly converged: boolean;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
  /** Present when lambda was selected by cross-validation. */
  readonly cv?: LambdaSearch;
}

/** The complete state of a penalized model. */
export interface PenalizedState extends PenalizedSummary {
  readonly classes?: readonly Label[];
  readonly predictor: LinearPredictor;
}

interface OneOutput {
  /** In original units, in the order of `featureNames`. */
  readonly coefficients: Float64Array;
  readonly intercept: number;
}

/** A penalized model of a numeric y. `predict` returns means or, for the Cox family, risks relative to the mean row. */
export interface PenalizedRegressor extends Regressor, PenalizedSummary, OneOutput {
  readonly isInterrupted: boolean;
}

/** A binomial penalized model. Its coefficients are for the log-odds of the second class. */
export interface PenalizedClassifier<Class extends Label = Label>
  extends Classifier<Class>,
    PenalizedSummary,
    OneOutput {
  readonly isInterrupted: boolean;
}

/** A multinomial penalized model. */
export interface PenalizedMultinomial<Class extends Label = Label> extends Classifier<Class>, PenalizedSummary {
  readonly isInterrupted: boolean;
  /** Features × classes, in original units. */
  readonly coefficients: Matrix;
  readonly intercepts: Float64Array;
}

/** The model type of a family. */
export type PenalizedModel<Kind extends Family = Family, Class extends Label = Label> = Kind extends "binomial"
  ? PenalizedClassifier<Class>
  : Kind extends "multinomial"
    ? PenalizedMultinomial<Class>
    : PenalizedRegressor;

function predictMeans({ family, predictor }: PenalizedState, x: Input, options?: PredictOptions): Matrix {
  const checkedOptions = checkOptions<Pick<PredictOptions, "offset">>("predict", options, { offset: deferredRule });
  return getDefaultLink(family).computeMeans(predictLinearScores(predictor, x, checkedOptions));
}

function describeSearch({ cv, lambda }: PenalizedState): string[] {
  if (!cv) return [];
  const index = cv.lambdas.indexOf(lambda);
  return [`Cross-validated ${cv.metric} ${formatNumber(cv.mean[index])} ± ${formatNumber(cv.standardError[index], 2)}`];
}

/** The start of the title of a model or a path, such as "Lasso (gaussian): alpha 1". */
export function formatTitle(name: string, family: Family, { alpha, gamma, relax }: Hyperparameters): string {
  const text = gamma === undefined ? `alpha ${formatNumber(alpha)}` : `gamma ${formatNumber(gamma)}`;
  return `${name} (${family}): ${text}${relax === undefined ? "" : `, relax ${formatNumber(relax)}`}`;
}

/** The display name of a kind of penalty. */
export function getPenaltyTitle(penalty: PenaltyName = "elasticNet"): string {
  return PENALTY_TITLES[penalty];
}

function getModelName({ penalty, pilot, alpha }: Hyperparameters): string {
  if (penalty || (alpha > 0 && alpha < 1)) return getPenaltyTitle(penalty);
  return pilot ? "Adaptive lasso" : alpha === 1 ? "Lasso" : "Ridge";
}

function createModelReport(state: PenalizedState): Report {
  const { family, lambda, classes, predictor } = state;
  const { coefficients, intercepts } = predictor;
  const names = getDesignColumnNames(predictor.schema, predictor.coding);
  const getFeatureCoefficients = (feature: number): number[] =>
    Array.from(intercepts, (_, output) => coefficients[output * names.length + feature]);
  const activeFeatures = [...names.keys()].filter((feature) => getFeatureCoefficients(feature).some(Boolean));
  const heading = classes ? `log-odds of ${classes[1]}` : "coefficient";
  return {
    title: `${formatTitle(getModelName(state), family, state)}, lambda ${formatNumber(lambda)}`,
    parts: [
      `${activeFeatures.length} of ${names.length} features in use, explaining ${(100 * state.devianceExplained).toFixed(1)}% of the deviance`,
      ...describeSearch(state),
      ...createCoefficientTable(
        ["feature", ...(getDefaultLink(family).isMultivariate ? (classes ?? []).map(String) : [heading])],
        names,
        predictor,
      ),
      ...state.warnings.map((warning) => `Warning: ${warning}`),
    ],
  };
}

class RegressionModel extends Displayable {
  readonly #state: PenalizedState;

  constructor(state: PenalizedState) {
    super();
    this.#state = state;
  }

  predict(x: Input, options?: PredictOptions): Float64Array {
    return predictMeans(this.#state, x, options).data;
  }

  report(): Report {
    return createModelReport(this.#state);
  }

  toJSON(): SavedModel {
    return serializeModel(KIND, VERSION, this.#state);
  }
}

class ClassificationModel extends BaseClassifier {
  readonly classes: readonly Label[];
  readonly #state: PenalizedState;

  constructor(state: PenalizedState, classes: readonly Label[]) {
    super();
    this.classes = classes;
    this.#state = state;
  }

  predictDistribution(x: Input, options?: PredictOptions): Matrix {
    return predictMeans(this.#state, x, options);
  }

  report(): Report {
    return createModelReport(this.#state);
  }

  toJSON(): SavedModel {
    return serializeModel(KIND, VERSION, this.#state);
  }
}

/** Creates the model for `state`. It exposes copies of the coefficients, so mutating them cannot affect predictions. */
export function createModel(state: PenalizedState): PenalizedModel {
  const { predictor, classes, cv, ...summary } = state;
  const featureNames = getDesignColumnNames(predictor.schema, predictor.coding);
  const [coefficients, intercepts] = [predictor.coefficients.slice(), predictor.intercepts.slice()];
  const terms = getDefaultLink(state.family).isMultivariate
    ? { coefficients: Matrix.fromColumnMajor(coefficients, featureNames.length, intercepts.length), intercepts }
    : { coefficients, intercept: intercepts[0] };
  const model = classes ? new ClassificationModel(state, classes) : new RegressionModel(state);
  return Object.freeze(
    Object.assign(model, summary, terms, { featureNames, cv: cv && createDisplayableSearch(cv) }),
  ) as PenalizedModel;
}

/** Restores a saved penalized model of any family, without bundling the solver. */
export function loadPenalizedModel<Loaded extends PenalizedModel = PenalizedModel>(saved: string | object): Loaded {
  const readState = createObjectReader<PenalizedState>({
    family: createEnumReader(...listFamilies()),
    classes: createOptionalReader(readSavedClasses),
    predictor: readLinearPredictor,
    penalty: createOptionalReader(createEnumReader("group", "mcp", "scad")),
    relax: createOptionalReader(readNumber),
    power: createOptionalReader(readNumber),
    delta: createOptionalReader(readNumber),
    ties: createOptionalReader(createEnumReader("efron", "breslow")),
    alpha: readNumber,
    lambda: readNumber,
    gamma: createOptionalReader(readNumber),
    pilot: createOptionalReader(createEnumReader("leastSquares", "ridge")),
    devianceExplained: readNumber,
    converged: readBoolean,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
    cv: createOptionalReader(readSearch),
  });
  const state = readSavedModel(saved, KIND, VERSION, readState);
  const outputCount = state.predictor.intercepts.length;
  const { isProbability, isMultivariate } = getDefaultLink(state.family);
  const classCount = isMultivariate ? outputCount : isProbability ? 2 : undefined;
  assertValidModel(
    state.classes?.length === classCount && (outputCount === 1 || isMultivariate),
    `classes and predictor.intercepts do not match family "${state.family}"`,
  );
  return createModel(state) as Loaded;
}
