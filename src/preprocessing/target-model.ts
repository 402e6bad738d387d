// A model that was fitted on a Box-Cox scale of y, and predicts in y's units.
import { formatNumber, type Report, withDisplay } from "../core/display.ts";
import { withIntervalsDisplay } from "../model/intervals-display.ts";
import {
  assertValidModel,
  createObjectReader,
  createOptionalReader,
  readFiniteArray,
  readFiniteNumber,
  readNumber,
  readSavedModel,
  type SavedModel,
  serializeModel,
} from "../model/serialization.ts";
import type { Model, PredictOptions, Regressor } from "../model/types.ts";
import type { Input } from "../table/input.ts";
import { computeLogFromBoxCox } from "./box-cox.ts";
import { createNestedReader, getReport, type IntervalRowOptions, type OptionalMethods } from "./pipeline-model.ts";
import type { WeightedSample } from "./weighted-sample.ts";

/** The scale on which a model is fitted: the Box-Cox transform at `lambda` of (y + `shift`) / `reference`. */
export interface TargetScale {
  readonly lambda: number;
  readonly shift: number;
  /** 1, unless the transform would then lose precision. */
  readonly reference: number;
  /** The upper bound on predictions. With a negative `lambda`, it applies near and beyond the inverse's pole. */
  readonly ceiling: number;
}

/** The model that `transformTarget` returns. */
export interface TransformedTarget<FittedModel extends Model = Regressor> extends Regressor, TargetScale {
  /** The model on the transformed scale. */
  readonly model: FittedModel;
  /** Whether `onProgress` stopped the fit of `model` early. */
  readonly isInterrupted: boolean;
}

/** `predictInterval`, in y's units, and `contributions`, on the transformed scale, where `FittedModel` has them. */
export type ForwardedMethods<FittedModel> = Pick<
  FittedModel,
  keyof FittedModel & ("predictInterval" | "contributions")
>;

/** The state of a {@link TransformedTarget}. */
export interface TransformedTargetState extends TargetScale {
  readonly model: Model;
  /** The training residuals on the transformed scale, with weights that sum to 1. Present for `estimate: "mean"`. */
  readonly residuals?: Required<WeightedSample>;
}

const KIND = "transformTarget";
const VERSION = 1;

function toOriginalScale(transformedValue: number, { lambda, shift, reference, ceiling }: TargetScale): number {
  if (lambda * transformedValue <= -1) return lambda > 0 ? 0 - shift : ceiling;
  const logValue = computeLogFromBoxCox(transformedValue, lambda);
  return Math.min(
    ceiling,
    shift === reference ? reference * Math.expm1(logValue) : reference * Math.exp(logValue) - shift,
  );
}

/** Creates a model that predicts on the original scale of y. */
export function createTransformedTarget(state: TransformedTargetState): TransformedTarget {
  const { lambda, shift, reference, ceiling, model, residuals } = state;
  const { values, weights } = residuals ?? { values: [0], weights: [1] };
  function toEstimates(transformedValues: ArrayLike<number>): Float64Array {
    const predictions = new Float64Array(transformedValues);
    for (let row = 0; row < predictions.length; row++) {
      let mean = 0;
      for (let point = 0; point < values.length; point++)
        mean += weights[point] * toOriginalScale(predictions[row] + values[point], state);
      predictions[row] = mean;
    }
    return predictions;
  }
  const predict = (x: Input, options?: PredictOptions): Float64Array =>
    toEstimates(model.predict(x, options) as ArrayLike<number>);
  const { predictInterval, contributions } = model as OptionalMethods;
  const optionalMembers = {
    ...(contributions && { contributions: contributions.bind(model) }),
    ...(predictInterval && {
      predictInterval(x: Input, options?: IntervalRowOptions) {
        const { predicted, lower, upper } = predictInterval.call(model, x, options);
        // A confidence interval bounds the estimate, so it includes the smearing; a prediction interval bounds y itself.
        const toBounds = (bounds: Float64Array): Float64Array =>
          options?.interval === "confidence"
            ? toEstimates(bounds)
            : bounds.map((bound) => toOriginalScale(bound, state));
        const standardError = new Float64Array(predicted.length).fill(Number.NaN);
        return withIntervalsDisplay({
          predicted: toEstimates(predicted),
          lower: toBounds(lower),
          upper: toBounds(upper),
          standardError,
        });
      },
    }),
  };
  function createReport(): Report {
    const modelReport = getReport(model);
    const shiftedLabel = shift === 0 ? "y" : `(y + ${formatNumber(shift)})`;
    const targetLabel = reference === 1 ? shiftedLabel : `${shiftedLabel} / ${formatNumber(reference)}`;
    const scaleLabel =
      lambda === 0 ? `log ${targetLabel}` : `the Box-Cox transform of ${targetLabel} at lambda ${formatNumber(lambda)}`;
    return {
      title: `Fitted on ${scaleLabel}; predicts ${residuals ? "means" : "medians"} of y`,
      parts: [modelReport.title, ...modelReport.parts],
    };
  }
  const { featureNames, warnings, isInterrupted = false } = model;
  const toJSON = () => serializeModel(KIND, VERSION, { lambda, shift, reference, ceiling, residuals, model });
  return Object.freeze(
    withDisplay(
      {
        lambda,
        shift,
        reference,
        ceiling,
        model: model as Regressor,
        featureNames,
        warnings,
        isInterrupted,
        predict,
        ...optionalMembers,
        report: createReport,
        toJSON,
      },
      createReport,
    ),
  );
}

/** Restores a transformed-target model, using `loadNested` for the inner model. */
export function restoreTransformedTarget(
  saved: string | object,
  loadNested: (nestedModel: SavedModel) => unknown,
): TransformedTarget {
  const readState = createObjectReader<TransformedTargetState>({
    lambda: readFiniteNumber,
    shift: readFiniteNumber,
    reference: readFiniteNumber,
    ceiling: readNumber,
    residuals: createOptionalReader(createObjectReader({ values: readFiniteArray, weights: readFiniteArray })),
    model: createNestedReader<Model>(loadNested, "predict"),
  });
  const state = readSavedModel(saved, KIND, VERSION, readState);
  assertValidModel(
    state.residuals?.values.length === state.residuals?.weights.length,
    "model.residuals.weights must have the same length as model.residuals.values",
  );
  assertValidModel(
    state.reference > 0 && state.ceiling > -Infinity,
    `model.reference must be positive and model.ceiling must be a number; got ${state.reference} and ${state.ceiling}`,
  );
  return createTransformedTarget(state);
}
