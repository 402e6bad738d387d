import { formatNumber, type Report, withDisplay } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import type { FitStatus } from "../core/progress.ts";
import { Matrix } from "../linalg/matrix.ts";
import type { Classifier, Estimator, Label, Model, Target } from "../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../runtime/fit-runner.ts";
import type { Input } from "../table/input.ts";
import { type EvaluationOptions, evaluateEstimators, type FoldResult, planFolds } from "./evaluation.ts";
import { checkEstimator } from "./meta-estimator.ts";
import { createScoreTable, type Ranking, rankScores, type Scored, summarizeScores } from "./scores.ts";

/** Each row's prediction by the model that was not trained on it, and NaN or `null` for a row that no fold tests. */
export type OutOfFold<Fitted extends Model> =
  Fitted extends Classifier<infer Class>
    ? {
        readonly predictions: (Class | null)[];
        readonly classes: readonly Class[];
        /** Probabilities as rows × classes. */
        readonly distribution: Matrix;
        /** The probability of the second class, where there are two. */
        readonly probabilities?: Float64Array;
      }
    : { readonly predictions: Float64Array };

/** The result of {@link crossValidate}. */
export type CrossValidation<Fitted extends Model = Model> = Ranking & Scored & FitStatus & OutOfFold<Fitted>;

/** One model of a {@link Comparison}. */
export interface ComparedModel<Name extends string = string> extends Scored {
  readonly name: Name;
  /** Its mean score minus the best model's. */
  readonly difference: number;
  /** From the paired per-fold differences, which cancel the between-fold variance. */
  readonly differenceStandardError: number;
}

/** The result of {@link compareModels}. */
export interface Comparison<Name extends string = string> extends Ranking, FitStatus {
  readonly best: Name;
  /** In the order given. */
  readonly models: readonly ComparedModel<Name>[];
}

/** Accumulates out-of-fold predictions, so that the fold models need not be retained. */
class OutOfFoldAccumulator {
  readonly #rowCount: number;
  #predictions: Float64Array | (Label | null)[] | undefined;
  readonly #probabilities = new Map<Label, Float64Array>();

  constructor(rowCount: number) {
    this.#rowCount = rowCount;
  }

  #scatterValues(
    target: Float64Array | (Label | null)[],
    values: ArrayLike<Label>,
    sourceRowIndices: Int32Array,
  ): void {
    for (let row = 0; row < sourceRowIndices.length; row++) target[sourceRowIndices[row]] = values[row];
  }

  addFold({ classes, sourceRowIndices, predict, predictDistribution }: FoldResult): void {
    const rowCount = this.#rowCount;
    this.#predictions ??= classes ? Array(rowCount).fill(null) : new Float64Array(rowCount).fill(Number.NaN);
    this.#scatterValues(this.#predictions, predict(), sourceRowIndices);
    if (!classes) return;
    for (const [index, label] of classes.entries()) {
      const column = this.#probabilities.get(label) ?? new Float64Array(rowCount);
      this.#probabilities.set(label, column);
      this.#scatterValues(column, predictDistribution().column(index), sourceRowIndices);
    }
  }

  buildResult(): object {
    const predictions = this.#predictions;
    if (!Array.isArray(predictions)) return { predictions };
    const classes = [...this.#probabilities.keys()].sort((first, second) => (first < second ? -1 : 1));
    const distribution = Matrix.zeros(this.#rowCount, classes.length);
    for (const [index, label] of classes.entries()) {
      const column = distribution.column(index);
      column.set(this.#probabilities.get(label) as Float64Array);
      for (let row = 0; row < column.length; row++) if (predictions[row] === null) column[row] = Number.NaN;
    }
    return {
      predictions,
      classes,
      distribution,
      ...(classes.length === 2 && { probabilities: distribution.column(1) }),
    };
  }
}

function createCrossValidationReport({ folds: foldCount, scores, warnings }: Ranking & Scored): Report {
  const rows = Object.entries(scores).map(([name, { mean, standardError }]) => [name, mean, standardError]);
  return {
    title: `Cross-validation on ${foldCount} folds`,
    parts: [
      { header: ["metric", "mean", "standard error"], rows },
      ...warnings.map((warning) => `Warning: ${warning}`),
    ],
  };
}

/** Scores an estimator on rows that it was not trained on. All fitting and tuning is repeated in each fold. */
export function crossValidate<Fitted extends Model>(
  estimator: Estimator<Fitted, never>,
  x: Input,
  y: Target,
  options?: EvaluationOptions,
): CrossValidation<Fitted> {
  return runFit(createCrossValidationTask(estimator, x, y, options), options);
}

/** The task that {@link crossValidate} runs. */
export function* createCrossValidationTask<Fitted extends Model>(
  estimator: Estimator<Fitted, never>,
  x: Input,
  y: Target,
  options?: EvaluationOptions,
): FitTask<CrossValidation<Fitted>> {
  checkEstimator("The first argument of crossValidate(estimator, x, y)", estimator);
  const plan = planFolds("crossValidate", x, y, options);
  const accumulator = new OutOfFoldAccumulator(plan.inputRowCount);
  const { ranking, estimatorScores } = yield* evaluateEstimators(
    plan,
    [{ estimator: estimator as Estimator<Fitted> }],
    (fold) => accumulator.addFold(fold),
  );
  const status = yield* getFitStatus(estimatorScores[0].warnings);
  const result = { ...ranking, ...estimatorScores[0], ...status, ...(accumulator.buildResult() as OutOfFold<Fitted>) };
  return withDisplay(result, createCrossValidationReport);
}

function createComparisonReport(comparison: Comparison): Report {
  const { models, best, folds: foldCount } = comparison;
  const { header, rows } = createScoreTable(comparison, models, ["model"], ({ name }) => [name]);
  const differenceCells = models.map(({ name, difference, differenceStandardError }) =>
    name === best ? "best" : `${formatNumber(Math.abs(difference), 3)} ± ${formatNumber(differenceStandardError, 3)}`,
  );
  return {
    title: `Comparison on ${foldCount} folds`,
    parts: [
      { header: [...header, "behind the best"], rows: rows.map((row, index) => [...row, differenceCells[index]]) },
      ...comparison.warnings.map((warning) => `Warning: ${warning}`),
      ...models.flatMap(({ name, warnings }) => warnings.map((warning) => `Warning for ${name}: ${warning}`)),
    ],
  };
}

/** Cross-validates several estimators, given by name, on the same folds. */
export function compareModels<Name extends string>(
  estimators: Readonly<Record<Name, Estimator<Model, never>>>,
  x: Input,
  y: Target,
  options?: EvaluationOptions,
): Comparison<Name> {
  return runFit(createComparisonTask(estimators, x, y, options), options);
}

/** The task that {@link compareModels} runs. */
export function* createComparisonTask<Name extends string>(
  estimators: Readonly<Record<Name, Estimator<Model, never>>>,
  x: Input,
  y: Target,
  options?: EvaluationOptions,
): FitTask<Comparison<Name>> {
  const names = typeof estimators === "object" && !isList(estimators) ? (Object.keys(estimators ?? {}) as Name[]) : [];
  if (names.length === 0) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `compareModels: estimators must be an object such as { lasso: fitLasso, ridge: fitRidge }; got ${formatValue(estimators)}.`,
    );
  }
  for (const name of names) checkEstimator(`compareModels: ${formatValue(name)}`, estimators[name]);
  const { ranking, estimatorScores, foldWeights } = yield* evaluateEstimators(
    planFolds("compareModels", x, y, options),
    names.map((name) => ({ estimator: estimators[name] as Estimator })),
  );
  const [bestIndex] = rankScores(estimatorScores, ranking);
  const models = estimatorScores.map((score, index) => {
    const pairedDifference = summarizeScores(
      score.byFold.map((value, fold) => value - estimatorScores[bestIndex].byFold[fold]),
      foldWeights,
    );
    return {
      name: names[index],
      ...score,
      difference: pairedDifference.mean,
      differenceStandardError: pairedDifference.standardError,
    };
  });
  return withDisplay(
    { ...ranking, best: names[bestIndex], models, ...(yield* getFitStatus()) },
    createComparisonReport,
  );
}
