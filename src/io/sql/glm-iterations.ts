// Fisher scoring with step halving, where each evaluation is one query and each step a regression on its moments.
import { fitLinearRegression } from "../../linear/ols/fit.ts";
import { type RegressionState, readRegressionState } from "../../linear/ols/state.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import type { Moments } from "../../stats/moments.ts";
import type { GlmQueries } from "./glm-queries.ts";

/** The last accepted iterate. */
export interface ScoringResult {
  readonly predictor: LinearPredictor;
  /** The weighted regression at that iterate, whose basis gives the covariance. */
  readonly regression: RegressionState;
  readonly deviance: number;
  readonly pearson: number;
  readonly nullDeviance: number;
  /** The design columns whose coefficients diverge. */
  readonly separated: readonly number[];
  readonly converged: boolean;
}

const MAX_QUERY_COUNT = 100;
/** A fit has converged when a step's predicted deviance reduction is this fraction of the Pearson statistic. */
const CONVERGENCE_TOLERANCE = 1e-17;
/** The same for an exact fit, relative to the weighted sum of squared scores. */
const ROUNDING_TOLERANCE = 1e-26;
/** The engines sum in any order, so a smaller relative increase in the deviance is rounding error. */
const DEVIANCE_TOLERANCE = 1e-9;
/** Under separation, steps keep moving some scores by about 1 while they gain less than this fraction of a row's deviance. */
const [SEPARATION_GAIN, MIN_SEPARATING_STEP, SEPARATING_STEP_COUNT] = [1e-5, 0.1, 3];

/** Least squares on `moments`, with the intercept and the first level of each text column as reference. */
export function regressMoments(moments: Moments): RegressionState {
  return readRegressionState(fitLinearRegression(moments).toJSON(), "regression");
}

function addStep(predictor: LinearPredictor, step: LinearPredictor, stepSize: number): LinearPredictor {
  return {
    ...predictor,
    coefficients: predictor.coefficients.map((value, column) => value + stepSize * step.coefficients[column]),
    intercepts: Float64Array.of(predictor.intercepts[0] + stepSize * step.intercepts[0]),
  };
}

/** The design columns through which `step` moves some row's score by more than {@link MIN_SEPARATING_STEP}. */
function findMovingColumns({ schema, coefficients }: LinearPredictor, ranges: ReadonlyMap<string, number>): number[] {
  const columnRanges = schema.names.flatMap(
    (name, index) => schema.levels[index]?.slice(1).map(() => 1) ?? ranges.get(name) ?? 0,
  );
  return [...coefficients.keys()].filter(
    (column) => Math.abs(coefficients[column]) * columnRanges[column] > MIN_SEPARATING_STEP,
  );
}

/** Maximizes the likelihood from `initialPredictor`. The intercept-only model is fitted by the same queries. */
export async function runFisherScoring(
  queries: GlmQueries,
  initialPredictor: LinearPredictor,
  canSeparate: boolean,
): Promise<ScoringResult> {
  let predictor = initialPredictor;
  let nullIntercept: number | undefined = predictor.intercepts[0];
  let [nullDeviance, stepSize, separatingStepCount] = [Number.NaN, 1, 0];
  let accepted: ScoringResult | undefined;
  for (let queryCount = 0; queryCount < MAX_QUERY_COUNT; queryCount++) {
    const { moments, sums } = await queries.evaluate(predictor, nullIntercept);
    if (nullIntercept !== undefined) {
      const nullStep = sums.nullResidual / sums.nullWeight;
      nullDeviance = sums.nullDeviance;
      nullIntercept =
        nullStep * sums.nullResidual <= 1e-13 * nullDeviance + ROUNDING_TOLERANCE * sums.scoreSquares
          ? undefined
          : nullIntercept + Math.max(-2, Math.min(2, nullStep));
    }
    if (accepted && !(sums.deviance <= accepted.deviance + DEVIANCE_TOLERANCE * nullDeviance)) {
      stepSize /= 2;
      predictor = addStep(accepted.predictor, accepted.regression.predictor, stepSize);
      continue;
    }
    const regression = regressMoments(moments);
    // As the weights of separated rows vanish, their column can become aliased before the gain is negligible.
    if (accepted && regression.kept.length < accepted.regression.kept.length)
      return { ...accepted, separated: findMovingColumns(accepted.regression.predictor, queries.ranges) };
    const { deviance, pearson } = sums;
    const [{ weight, rows: rowCount }] = moments.folds;
    const gain = regression.gains.reduce(
      (sum, value) => sum + value,
      weight * (regression.means.at(-1) as number) ** 2,
    );
    const movingColumns = canSeparate ? findMovingColumns(regression.predictor, queries.ranges) : [];
    accepted = { predictor, regression, deviance, pearson, nullDeviance, separated: [], converged: false };
    const isSeparating = movingColumns.length > 0 && gain < (SEPARATION_GAIN * nullDeviance) / rowCount;
    separatingStepCount = isSeparating ? separatingStepCount + 1 : 0;
    if (separatingStepCount >= SEPARATING_STEP_COUNT) return { ...accepted, separated: movingColumns };
    stepSize = 1;
    predictor = addStep(predictor, regression.predictor, stepSize);
    const hasConverged = gain <= CONVERGENCE_TOLERANCE * pearson + ROUNDING_TOLERANCE * sums.scoreSquares;
    if (hasConverged && movingColumns.length === 0 && nullIntercept === undefined)
      return { ...accepted, predictor, converged: true };
  }
  return accepted as ScoringResult;
}
