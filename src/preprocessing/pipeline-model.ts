// A fitted pipeline: its steps, and then its model.
import { type Report, withDisplay } from "../core/display.ts";
import type { Matrix } from "../linalg/matrix.ts";
import { isClassifier } from "../model/is-classifier.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  createOptionalReader,
  type Reader,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../model/serialization.ts";
import type { Classifier, Label, Model, PerRow, PredictOptions } from "../model/types.ts";
import { type Features, type Input, readFeatures } from "../table/input.ts";
import { readFiniteNumbers, readPerRowArgument } from "../table/per-row.ts";
import { matchColumns } from "../table/schema.ts";
import { withNames } from "./column-operations.ts";
import type { Step, Transformer } from "./step.ts";

/** Methods that a wrapper has if its wrapped model has them. */
export interface OptionalMethods {
  predictInterval?(
    x: Input,
    options?: IntervalRowOptions,
  ): Readonly<Record<"predicted" | "lower" | "upper" | "standardError", Float64Array>>;
  predictSet?(x: Input, options?: PredictOptions): Label[][];
  /** A classifier's takes a label before its options. */
  contributions?(x: Input, ...args: unknown[]): Matrix;
}

/** The options of `predictInterval` that a wrapper reads. It forwards all options. */
export interface IntervalRowOptions extends PredictOptions {
  readonly weights?: PerRow<number>;
  readonly interval?: "prediction" | "confidence";
}

/** The fitted type of each step. */
export type FittedSteps<Steps extends readonly Step[]> = {
  readonly [Index in keyof Steps]: ReturnType<Steps[Index]["fitTransform"]>["fitted"];
};

/** A fitted pipeline. It is a classifier where its final model is one, and `featureNames` are that model's. */
export type Pipeline<
  FittedModel extends Model = Model,
  Steps extends readonly Transformer[] = readonly Transformer[],
> = Pick<FittedModel, keyof FittedModel & (keyof Classifier | keyof OptionalMethods)> &
  Model<ReturnType<FittedModel["predict"]>> & {
    /** The input columns required for prediction. */
    readonly inputNames: readonly string[];
    readonly steps: Steps;
    /** Whether `onProgress` stopped the fit of the final model early. */
    readonly isInterrupted: boolean;
    /** The final model, whose input is the output of `transform`. */
    readonly model: FittedModel;
    /** Applies all steps to new rows. */
    transform(x: Input): Features;
  };

/** The state of a fitted pipeline. */
export interface PipelineState {
  readonly inputNames: readonly string[];
  readonly steps: readonly Transformer[];
  readonly model: Model;
  /** The name of the offset column used in training, if any. */
  readonly offset?: string;
}

const VERSION = 1;

/** Applies `steps` to `x` in order. */
export function applySteps({ inputNames, steps }: Pick<PipelineState, "inputNames" | "steps">, x: Input): Features {
  const input = withNames(matchColumns(inputNames, x), inputNames);
  return steps.reduce((features, step) => readFeatures(step.transform(features)), readFeatures(input));
}

/** The component's report or, if it has none, a report titled with its kind. */
export function getReport(component: Pick<Model, "toJSON">): Report {
  return (
    (component as { report?(): Report }).report?.() ?? { title: component.toJSON?.().kind ?? "unnamed", parts: [] }
  );
}

/** Creates a fitted pipeline from its state. */
export function createPipeline(state: PipelineState): Pipeline {
  const { inputNames, steps, model } = state;
  const transformInput = (x: Input): Features => applySteps(state, x);

  /** The offset column is not passed to the final model, so it is read here. */
  function transformAndPredict<Result>(
    x: Input,
    options: PredictOptions | undefined,
    predict: (features: Features, options?: PredictOptions) => Result,
  ): Result {
    const features = transformInput(x);
    const offset = options?.offset ?? state.offset;
    if (typeof offset !== "string") return predict(features, options);
    return predict(features, {
      ...options,
      offset: readFiniteNumbers(readPerRowArgument("offset", offset, x, features.rows)),
    });
  }

  function createReport(): Report {
    const modelReport = getReport(model);
    const stepWarnings = steps.flatMap((step) => step.warnings ?? []).map((warning) => `Warning: ${warning}`);
    const lines = steps.map((step, index) => `${index + 1}. ${getReport(step).title}`);
    return {
      title: "Pipeline",
      parts: [...lines, ...stepWarnings, `${steps.length + 1}. ${modelReport.title}`, ...modelReport.parts],
    };
  }

  const classifierMembers = isClassifier(model) && {
    classes: model.classes,
    predictProbability: (x: Input, label?: Label, options?: PredictOptions) =>
      transformAndPredict(x, options, (features, predictOptions) =>
        model.predictProbability(features, label, predictOptions),
      ),
    predictDistribution: (x: Input, options?: PredictOptions) =>
      transformAndPredict(x, options, (features, predictOptions) =>
        model.predictDistribution(features, predictOptions),
      ),
  };
  const { predictInterval, predictSet, contributions } = model as OptionalMethods;
  const optionalMembers = {
    ...(predictInterval && {
      predictInterval(x: Input, options?: IntervalRowOptions) {
        return transformAndPredict(x, options, (features, predictOptions) => {
          if (typeof options?.weights !== "string") return predictInterval.call(model, features, predictOptions);
          const weights = readFiniteNumbers(readPerRowArgument("weights", options.weights, x, features.rows));
          return predictInterval.call(model, features, { ...predictOptions, weights });
        });
      },
    }),
    ...(predictSet && {
      predictSet: (x: Input, options?: PredictOptions) => transformAndPredict(x, options, predictSet.bind(model)),
    }),
    ...(contributions && {
      contributions(x: Input, ...args: unknown[]) {
        const labelArguments = isClassifier(model) ? [args[0]] : [];
        return transformAndPredict(x, args[labelArguments.length] as PredictOptions, (features, predictOptions) =>
          contributions.call(model, features, ...labelArguments, predictOptions),
        );
      },
    }),
  };
  const fittedPipeline = {
    inputNames,
    steps: Object.freeze([...steps]),
    model,
    featureNames: model.featureNames,
    warnings: Object.freeze([...steps, model].flatMap((component) => component.warnings ?? [])),
    isInterrupted: model.isInterrupted ?? false,
    transform: transformInput,
    predict: (x: Input, options?: PredictOptions) =>
      transformAndPredict(x, options, (features, predictOptions) => model.predict(features, predictOptions)),
    ...classifierMembers,
    ...optionalMembers,
    report: createReport,
    toJSON: () => serializeModel("pipeline", VERSION, { inputNames, offset: state.offset, steps, model }),
  };
  return Object.freeze(withDisplay(fittedPipeline, createReport));
}

/** Creates a reader that loads a nested model or step with `loadNested`, and checks that it has `methodName`. */
export function createNestedReader<Component>(
  loadNested: (nestedModel: SavedModel) => unknown,
  methodName: keyof Component & string,
): Reader<Component> {
  return (value, path) => {
    const component = loadNested(value as SavedModel) as Component;
    assertValidModel(typeof component?.[methodName] === "function", `${path} must have a ${methodName} method`);
    return component;
  };
}

/** Restores a pipeline, using `loadNested` for its steps and final model. */
export function restorePipeline(saved: string | object, loadNested: (nestedModel: SavedModel) => unknown): Pipeline {
  const readState = createObjectReader<PipelineState>({
    inputNames: createArrayReader(readString),
    offset: createOptionalReader(readString),
    steps: createArrayReader(createNestedReader<Transformer>(loadNested, "transform")),
    model: createNestedReader<Model>(loadNested, "predict"),
  });
  return createPipeline(readSavedModel(saved, "pipeline", VERSION, readState));
}
