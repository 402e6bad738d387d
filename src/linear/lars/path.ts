import { Displayable, formatNumber, type Report, truncateTable } from "../../core/display.ts";
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import {
  booleanRule,
  checkOptions,
  createEnumRule,
  createIntegerRule,
  deferredRule,
  withForeignNames,
} from "../../core/options.ts";
import type { FitStatus } from "../../core/progress.ts";
import { Matrix } from "../../linalg/matrix.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import { type LinearCoefficients, toLinearCoefficients } from "../../linalg/qr/solve.ts";
import { createCommonRules } from "../../model/common-options.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import type { CommonOptions, Given, Target } from "../../model/types.ts";
import { createModel, type PenalizedRegressor } from "../../penalized/model.ts";
import { type FitTask, getFitStatus, reportProgress, runFit } from "../../runtime/fit-runner.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import type { Moments } from "../../stats/moments.ts";
import type { Input } from "../../table/input.ts";
import { createPredictor, readSample, reduceSample, resolveOptionsArgument, type Sample } from "../sample.ts";
import { ActiveSet } from "./active-set.ts";
import { generateKnots, type Knot } from "./knots.ts";

/** Options of {@link larsPath}. */
export interface LarsOptions extends CommonOptions, Pick<Given, "offset"> {
  /** With "lasso", the default, a feature leaves when its coefficient reaches 0. With "leastAngle" none leaves. */
  readonly method?: "lasso" | "leastAngle";
  /** Whether the penalty applies to the coefficients of standardized columns. Default true. */
  readonly standardize?: boolean;
  /** Stops after this many steps. Default: the full path. */
  readonly maxSteps?: number;
}

/** A feature that enters or leaves the model. */
export interface LarsStep {
  /** The index in `featureNames`. */
  readonly feature: number;
  readonly name: string;
  readonly action: "enter" | "leave";
  readonly lambda: number;
}

/** Converts a knot to a model in original units. It holds no reference to the training rows. */
interface KnotConverter {
  readonly featureNames: readonly string[];
  readonly standardDeviations: Float64Array;
  /** The lambda of a correlation of 1. */
  readonly lambdaScale: number;
  toOriginalUnits(knot: Knot): LinearCoefficients;
  createPredictor(linearFit: LinearCoefficients): LinearPredictor;
}

const CALLER = "larsPath";
/** Typical paths take under two steps per possible active feature. Reaching this limit indicates cycling on ties. */
const MAX_STEPS_PER_FEATURE = 20;

/** The exact path of the lasso, or of least-angle regression. Between its knots, coefficients are linear in lambda. */
export class LarsPath extends Displayable {
  readonly featureNames: readonly string[];
  readonly standardDeviations: Float64Array;
  readonly method: "lasso" | "leastAngle";
  /** The knots in decreasing order, on the scale of `fitLasso`. A complete path ends at 0. */
  readonly lambdas: Float64Array;
  /** The active set change at each knot except the last. */
  readonly steps: readonly LarsStep[];
  /** At each knot, the number of features with a non-zero coefficient. */
  readonly nonzero: Int32Array;
  /** R² at each knot. */
  readonly devianceExplained: Float64Array;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
  readonly #knots: readonly Knot[];
  readonly #converter: KnotConverter;

  /** @internal Use {@link larsPath}. */
  constructor(
    knots: readonly Knot[],
    converter: KnotConverter,
    method: LarsPath["method"],
    { warnings, isInterrupted }: FitStatus,
  ) {
    super();
    this.featureNames = converter.featureNames;
    this.standardDeviations = converter.standardDeviations;
    this.method = method;
    this.lambdas = Float64Array.from(knots, (knot) => knot.correlation * converter.lambdaScale);
    this.steps = Object.freeze(
      knots.slice(0, -1).map(({ event }, index) => {
        const { column: feature, action } = event as NonNullable<Knot["event"]>;
        return Object.freeze({ feature, name: converter.featureNames[feature], action, lambda: this.lambdas[index] });
      }),
    );
    this.nonzero = Int32Array.from(knots, ({ coefficients }) =>
      coefficients.reduce((count, coefficient) => count + Number(coefficient !== 0), 0),
    );
    this.devianceExplained = Float64Array.from(knots, (knot) => knot.explainedFraction);
    this.warnings = Object.freeze(warnings);
    this.isInterrupted = isInterrupted;
    this.#knots = knots;
    this.#converter = converter;
    Object.freeze(this);
  }

  /** A new features × knots matrix, in original units. */
  get coefficients(): Matrix {
    const matrix = Matrix.zeros(this.featureNames.length, this.#knots.length);
    for (const [index, knot] of this.#knots.entries())
      matrix.column(index).set(this.#converter.toOriginalUnits(knot).coefficients);
    return matrix;
  }

  #createModel(linearFit: LinearCoefficients, lambda: number, devianceExplained: number): PenalizedRegressor {
    const predictor = this.#converter.createPredictor(linearFit);
    const state = { family: "gaussian", alpha: 1, lambda, devianceExplained, converged: true, predictor } as const;
    return createModel({ ...state, warnings: Object.freeze([]), isInterrupted: false }) as PenalizedRegressor;
  }

  /** The model at `lambdas[index]`. */
  model(index: number): PenalizedRegressor {
    const knot = Number.isInteger(index) ? this.#knots[index] : undefined;
    if (knot)
      return this.#createModel(this.#converter.toOriginalUnits(knot), this.lambdas[index], knot.explainedFraction);
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `model(index): index must be an integer from 0 to ${this.steps.length}; got ${formatValue(index)}. For a lambda, use modelAt.`,
    );
  }

  /** The exact model at any lambda down to the last knot's. */
  modelAt(lambda: number): PenalizedRegressor {
    const { lambdas, devianceExplained } = this;
    const nextIndex = Number.isFinite(lambda) ? lambdas.findIndex((knot) => knot <= lambda) : -1;
    if (nextIndex < 0) {
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `modelAt(lambda): lambda must be a finite number of at least ${lambdas.at(-1)}, the last knot of this path; got ${formatValue(lambda)}.`,
      );
    }
    const previousIndex = Math.max(0, nextIndex - 1);
    const [nextFit, previousFit] = [nextIndex, previousIndex].map((index) =>
      this.#converter.toOriginalUnits(this.#knots[index]),
    );
    const fraction =
      nextIndex === 0 ? 0 : (lambda - lambdas[nextIndex]) / (lambdas[previousIndex] - lambdas[nextIndex]);
    const interpolate = (startValue: number, endValue: number, interpolationWeight = fraction): number =>
      startValue + interpolationWeight * (endValue - startValue);
    const coefficients = nextFit.coefficients.map((value, feature) =>
      interpolate(value, previousFit.coefficients[feature]),
    );
    // The residual sum of squares is linear in the square of lambda.
    const squaredLambdaFraction =
      fraction && (fraction * (lambda + lambdas[nextIndex])) / (lambdas[previousIndex] + lambdas[nextIndex]);
    const explainedFraction = interpolate(
      devianceExplained[nextIndex],
      devianceExplained[previousIndex],
      squaredLambdaFraction,
    );
    return this.#createModel(
      { coefficients, intercept: interpolate(nextFit.intercept, previousFit.intercept) },
      lambda,
      explainedFraction,
    );
  }

  /** The first steps, for display. */
  report(): Report {
    const rows = this.steps.map(({ name, action, lambda }, index) => [
      index,
      lambda,
      this.devianceExplained[index],
      `${action}s`,
      name,
    ]);
    const lastIndex = this.steps.length;
    return {
      title: `${this.method === "lasso" ? "Lasso" : "Least-angle"} path by LARS: ${lastIndex} steps`,
      parts: [
        ...truncateTable({ header: ["index", "lambda", "R²", "then", "feature"], rows }),
        `It ends at lambda ${formatNumber(this.lambdas[lastIndex])}, with ${this.nonzero[lastIndex]} features and R² ${formatNumber(this.devianceExplained[lastIndex])}`,
        ...this.warnings.map((warning) => `Warning: ${warning}`),
      ],
    };
  }
}

function createKnotConverter(
  { schema, coding, names }: Sample,
  { means, norms, weight }: Reduction,
  scales: Float64Array,
  offset: Given["offset"],
): KnotConverter {
  // Retain only the offset's presence or column name, not its values.
  const offsetPlaceholder = typeof offset === "object" ? [] : offset;
  return {
    featureNames: names,
    standardDeviations: norms.slice(0, -1).map((norm) => norm / Math.sqrt(weight)),
    lambdaScale: norms[names.length] / Math.sqrt(weight),
    toOriginalUnits: ({ columns, coefficients }) =>
      toLinearCoefficients(
        { means, norms },
        columns,
        coefficients.map((coefficient, index) => coefficient * scales[columns[index]]),
      ),
    createPredictor: (linearFit) => createPredictor({ schema, coding }, linearFit, offsetPlaceholder),
  };
}

/** Least-angle regression on moments. */
export function larsPath(moments: Moments, options?: LarsOptions): LarsPath;
/** Least-angle regression with the lasso modification: every lambda at which a feature enters or leaves, exactly. */
export function larsPath(x: Input, y: Target<number>, options?: LarsOptions): LarsPath;
export function larsPath(x: Input | Moments, y?: unknown, rawOptions?: LarsOptions): LarsPath {
  return runFit(createLarsPathTask(x, y, rawOptions), resolveOptionsArgument(x, y, rawOptions));
}

/** The task that {@link larsPath} runs. */
export function* createLarsPathTask(x: Input | Moments, y?: unknown, rawOptions?: LarsOptions): FitTask<LarsPath> {
  const options = checkOptions(CALLER, resolveOptionsArgument(x, y, rawOptions), {
    ...createCommonRules(),
    offset: deferredRule,
    method: withForeignNames(createEnumRule("lasso", "leastAngle"), "type"),
    standardize: withForeignNames(booleanRule, "normalize"),
    maxSteps: withForeignNames(createIntegerRule(1), "max_iter"),
  });
  const { method = "lasso", standardize = true, maxSteps = Infinity, threads } = options;
  const sample = readSample(CALLER, x, y, options, "all levels");
  const reduction = reduceSample(sample, threads);
  const { factor, norms, weight } = reduction;
  const featureCount = sample.names.length;
  const maxActiveCount = Math.min(featureCount, reduction.rowCount - 1);
  const scales = norms.slice(0, -1).map((norm) => (standardize ? 1 : norm / Math.sqrt(weight)));
  const stepLimit = Math.min(maxSteps, MAX_STEPS_PER_FEATURE * (maxActiveCount + 1));
  const knots: Knot[] = [];
  {
    using workspace = openWorkspace({
      threads,
      operationCount: factor.data.length * Math.min(stepLimit, maxActiveCount),
    });
    for (const knot of generateKnots(
      new ActiveSet(workspace, factor, scales, maxActiveCount),
      featureCount,
      method === "lasso",
    )) {
      const completedCount = knots.push(knot) - 1;
      if (completedCount === 0) continue;
      const progress = { stage: "steps", completed: completedCount, total: stepLimit };
      const isLastStep = completedCount === stepLimit || !knot.event;
      if (!(yield* reportProgress(progress, isLastStep)) || isLastStep) break;
    }
  }
  const isTruncated = knots.length > stepLimit && stepLimit < maxSteps && knots[stepLimit].event;
  const warnings = isTruncated
    ? [`The path was truncated after ${stepLimit} steps because of tied features. Use elasticNetPath.`]
    : [];
  return new LarsPath(
    knots,
    createKnotConverter(sample, reduction, scales, options.offset),
    method,
    yield* getFitStatus(warnings),
  );
}
