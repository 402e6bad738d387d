import type { ProgressCallback } from "../core/progress.ts";
import type { Matrix } from "../linalg/matrix.ts";
import type { Value } from "../table/column.ts";
import type { Input } from "../table/input.ts";
import type { Label, PerRow, Target } from "../table/per-row.ts";
import type { SavedModel } from "./serialization.ts";
import type { SurvivalParameters } from "./survival.ts";

export type { Label, PerRow, Target };

/** Per-row fit parameters, which cross-validation slices together with the rows. */
export interface Given extends SurvivalParameters {
  /** Finite and at least 0. A row of weight 0 counts as deleted. */
  readonly weights?: PerRow<number>;
  /** Added to the linear predictor. */
  readonly offset?: PerRow<number>;
  /** Rows of one group stay together in every split that a fit makes. */
  readonly groups?: PerRow<Label>;
  /** Makes y the number of successes among this many trials, with the classes 0 and 1. Equivalent to one row per trial. */
  readonly trialCounts?: PerRow<number>;
  /** Every split trains on the past: by these numbers, dates or ISO texts, or by row order for `true`. A named column remains a feature. */
  readonly time?: true | PerRow<Value>;
  /** Validation rows for early stopping, or the fraction of the training rows to hold out. */
  readonly validation?:
    | number
    | {
        readonly x: Input;
        readonly y: Target;
        readonly weights?: PerRow<number>;
        readonly trialCounts?: PerRow<number>;
      };
}

/** The options that every estimator takes. */
export interface CommonOptions extends Pick<Given, "weights" | "groups" | "trialCounts" | "time"> {
  /** Seeds all random choices. Default 0. */
  readonly seed?: number;
  /** Default: all cores, if the workload outweighs thread startup. Results are bit-identical for any value. */
  readonly threads?: number;
  /** Returning `false` stops early and keeps the partial fit. */
  readonly onProgress?: ProgressCallback;
}

/** Prediction options. Each model accepts those that apply to it. */
export interface PredictOptions {
  /** Required if the model was fitted with an offset. */
  readonly offset?: PerRow<number>;
  /** For two classes: the probability of the second above which it is predicted. Default 0.5. */
  readonly threshold?: number;
  /** Unpenalized models throw on a level unseen in training; "mean" uses the levels' mean effect instead. */
  readonly unseen?: "error" | "mean";
  /** Default: all cores, if the workload outweighs thread startup. */
  readonly threads?: number;
}

/** A fitted, read-only model. */
export interface Model<Prediction extends ArrayLike<Label> = ArrayLike<Label>> {
  readonly featureNames: readonly string[];
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. Every built-in model has it. */
  readonly isInterrupted?: boolean;
  /** Labels for a classifier, and means otherwise. */
  predict(x: Input, options?: PredictOptions): Prediction;
  toJSON(): SavedModel;
}

/** A model that predicts numbers. */
export type Regressor = Model<Float64Array>;

/** A model that predicts classes. */
export interface Classifier<Class extends Label = Label> extends Model<Class[]> {
  /** The labels seen in training, sorted. */
  readonly classes: readonly Class[];
  /** Each row's probability of `label`; by default of the second of two classes. */
  predictProbability(x: Input, label?: Class, options?: PredictOptions): Float64Array;
  /** Probabilities as rows × classes. */
  predictDistribution(x: Input, options?: PredictOptions): Matrix;
}

/** The values of the `family` option in `Options`, if it has one. */
export type FamilyOption<Options> = "family" extends keyof Options ? Options["family"] : undefined;

/** `boolean` for a union of classifiers and regressors. */
type IsClassifier<Fitted> = Fitted extends { classes: unknown } ? true : false;

/** The members of `Fitted` that `Family` selects, where the `family` option decides between regression and classes. */
export type ModelOfFamily<Fitted extends Model, Options, Family> = ["multinomial", boolean] extends [
  FamilyOption<Options>,
  IsClassifier<Fitted>,
]
  ? Family extends "multinomial"
    ? Extract<Fitted, { intercepts: unknown }>
    : Family extends "binomial"
      ? Extract<Fitted, { classes: unknown; intercept: unknown }>
      : Exclude<Fitted, { classes: unknown }>
  : Fitted;

/** Any function that fits a model: every `fitSomething`, or another package's. */
export type Estimator<Fitted extends Model = Model, Y extends Target = Target> = (
  x: Input,
  y: Y,
  given?: Given,
) => Fitted;

/** Restores one kind of saved model. `load` restores a nested model of any kind that the caller supports. */
export type Loader<Loaded = unknown, Saved extends SavedModel = SavedModel> = (
  saved: Saved,
  load: (nested: SavedModel) => unknown,
) => Loaded;

/** Loaders by the `kind` that they read. Each may declare the type of its own saved data. */
export type Loaders = Readonly<
  // A method's parameters are bivariant.
  Record<string, { load(saved: SavedModel, load: (nested: SavedModel) => unknown): unknown }["load"]>
>;
