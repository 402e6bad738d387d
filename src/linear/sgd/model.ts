import { formatNumber, type Report } from "../../core/display.ts";
import { formatValueList } from "../../core/errors.ts";
import { checkOptions } from "../../core/options.ts";
import type { Matrix } from "../../linalg/matrix.ts";
import { computeClassProbabilities, readSavedClasses } from "../../model/classifier.ts";
import { createCoefficientTable } from "../../model/coefficient-table.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { predictLinearScores, readLinearPredictor } from "../../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  readBoolean,
  readFiniteArray,
  readFiniteNumber,
  readFlag,
  readFloat64Array,
  readInteger,
  readNumber,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../../model/serialization.ts";
import type { Classifier, Label, PredictOptions } from "../../model/types.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import type { Input } from "../../table/input.ts";
import { checkOutputCount, LinearClassifier, type LinearClassifierState } from "../linear-classifier.ts";

/** The SGD losses. Each one's index is its id in the kernel. */
export const SGD_LOSSES = ["log", "hinge", "modifiedHuber"] as const;

/** The loss that SGD minimizes. */
export type SgdLoss = (typeof SGD_LOSSES)[number];

/** Statistics of each design column over all batches so far. */
export interface ColumnStatistics {
  /** The majority value, or else the mean, in the first batch. */
  readonly centres: Float64Array;
  /** The number of rows that differ from the center, and the sum of their squared deviations. */
  readonly counts: Float64Array;
  readonly squares: Float64Array;
}

/** The optimizer state from which the next batch continues. */
export interface OptimizerState {
  /** The last iterate, in the layout of the predictor, which holds the average of the iterates. */
  readonly coefficients: Float64Array;
  readonly intercepts: Float64Array;
  readonly steps: number;
  /** A moving average of the squared loss gradient. */
  readonly noise: number;
}

/** The serialized state of an SGD model. */
export interface SgdState extends LinearClassifierState {
  readonly loss: SgdLoss;
  /** Undefined for the default, 1 / rows, which decreases with each batch. */
  readonly lambda?: number;
  readonly alpha: number;
  readonly classWeights?: Float64Array | "balanced";
  readonly epochs: number;
  readonly rows: number;
  /** Each class's sum of row weights. */
  readonly classTotals: Float64Array;
  readonly scoreScale: number;
  readonly history: ColumnStatistics;
  readonly descent: OptimizerState;
}

const MODEL_KIND = "sgdClassifier";

/** A linear classifier fitted by stochastic gradient descent. Pass it as `continueFrom` to train on more rows. */
export class SgdClassifier<Class extends Label = Label> extends LinearClassifier<Class> implements Classifier<Class> {
  readonly loss: SgdLoss;
  readonly lambda: number;
  readonly alpha: number;
  /** The passes made over the last batch. */
  readonly epochs: number;
  /** The number of rows in all batches. */
  readonly rows: number;
  /** The factor from scores to log-odds: 1 for the log loss, and fitted for the others. */
  readonly scoreScale: number;
  /** @internal */
  readonly state: SgdState;

  /** @internal */
  constructor(state: SgdState, featureNames = getDesignColumnNames(state.predictor.schema, "all levels")) {
    super(state, featureNames);
    this.loss = state.loss;
    this.lambda = state.lambda ?? 1 / state.rows;
    this.alpha = state.alpha;
    this.epochs = state.epochs;
    this.rows = state.rows;
    this.scoreScale = state.scoreScale;
    this.state = state;
    Object.freeze(this);
  }

  /** Probabilities as rows × classes. */
  predictDistribution(x: Input, options?: PredictOptions): Matrix {
    checkOptions<Pick<PredictOptions, "threads">>("predict", options, { threads: createCommonRules().threads });
    const scores = predictLinearScores(this.state.predictor, x);
    for (let index = 0; index < scores.data.length; index++) scores.data[index] *= this.scoreScale;
    return computeClassProbabilities(scores);
  }

  /** The settings and the first coefficients, for display. */
  report(): Report {
    const { loss, rows: rowCount, epochs, lambda, alpha } = this;
    return {
      title: `SGD classifier of ${formatValueList(this.classes)}`,
      parts: [
        `${loss} loss, ${rowCount} rows, ${epochs} epochs, lambda ${formatNumber(lambda)}, alpha ${alpha}`,
        ...createCoefficientTable(
          ["term", ...(this.classes.length === 2 ? ["coefficient"] : this.classes.map(String))],
          this.featureNames,
          this.state.predictor,
        ),
        ...this.warnings.map((warning) => `Warning: ${warning}`),
      ],
    };
  }

  /** The model as plain data, including the optimizer state needed to continue training. */
  toJSON(): SavedModel {
    return serializeModel(MODEL_KIND, 1, this.state);
  }

  get [Symbol.toStringTag](): string {
    return "shrinkfit.SgdClassifier";
  }
}

/** Restores a model of `fitSgdClassifier` from `JSON.stringify(model)`, without bundling any training code. */
export function loadSgdClassifier<Class extends Label = Label>(savedModel: string | object): SgdClassifier<Class> {
  const readState = createObjectReader<SgdState>({
    predictor: readLinearPredictor,
    classes: readSavedClasses,
    converged: readBoolean,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
    loss: createEnumReader(...SGD_LOSSES),
    lambda: createOptionalReader(readNumber),
    alpha: readFiniteNumber,
    classWeights: createOptionalReader((value, path) => (value === "balanced" ? value : readFloat64Array(value, path))),
    epochs: readInteger,
    rows: readNumber,
    classTotals: readFloat64Array,
    scoreScale: readFiniteNumber,
    history: createObjectReader({ centres: readFloat64Array, counts: readFloat64Array, squares: readFloat64Array }),
    descent: createObjectReader({
      coefficients: readFiniteArray,
      intercepts: readFiniteArray,
      steps: readFiniteNumber,
      noise: readNumber,
    }),
  });
  const state = readSavedModel(savedModel, MODEL_KIND, 1, readState);
  const { predictor, classes, classTotals, classWeights, history, descent, scoreScale } = state;
  const { coefficients, intercepts } = predictor;
  checkOutputCount(state);
  assertValidModel(
    predictor.coding === "all levels" && !predictor.offset,
    'predictor must have coding "all levels" and no offset',
  );
  assertValidModel(
    scoreScale > 0 && scoreScale < Infinity,
    `scoreScale must be positive and finite; got ${scoreScale}`,
  );
  assertValidModel(
    Object.values(history).every(({ length }) => length * intercepts.length === coefficients.length) &&
      descent.coefficients.length === coefficients.length &&
      descent.intercepts.length === intercepts.length &&
      classTotals.length === classes.length &&
      (typeof classWeights !== "object" || classWeights.length === classes.length),
    "history, descent, classTotals or classWeights does not match the feature and class counts",
  );
  return new SgdClassifier(state);
}
