// A loss whose derivatives the caller computes in JavaScript.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import type { Dataset } from "./dataset.ts";
import { createIdentityLinkFields, type Objective } from "./objectives.ts";
import type { CustomObjective, Derivatives } from "./options.ts";
import type { RowState } from "./row-state.ts";

const MAX_BASE_SCORE_ITERATIONS = 100;
const BASE_SCORE_TOLERANCE = 1e-9;

/** The weighted sum over the training rows or, with `weightSign` −1, over the validation rows. */
function computeWeightedSum({ weights }: RowState, values: ArrayLike<number>, weightSign = 1): number {
  let sum = 0;
  for (let row = 0; row < values.length; row++)
    if (weightSign * weights[row] > 0) sum += weightSign * weights[row] * values[row];
  return sum;
}

function checkDerivative(
  name: string,
  values: ArrayLike<number>,
  rowCount: number,
  minimum: number,
): ArrayLike<number> {
  if (values?.length !== rowCount) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `objective must return { gradient, hessian } with ${rowCount} numbers each; got ${name} = ${formatValue(values)}.`,
    );
  }
  for (let row = 0; row < rowCount; row++) {
    if (Number.isFinite(values[row]) && values[row] >= minimum) continue;
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `objective returned ${name}[${row}] = ${formatValue(values[row])}; it must be finite${minimum === 0 ? " and at least 0" : ""}.`,
    );
  }
  return values;
}

function evaluateObjective(
  objective: CustomObjective,
  { rowCount, targets }: Dataset,
  scores: Float64Array,
): Derivatives {
  const derivatives = objective(scores, targets.slice() as Float64Array);
  return {
    gradient: checkDerivative("gradient", derivatives?.gradient, rowCount, -Infinity),
    hessian: checkDerivative("hessian", derivatives.hessian, rowCount, 0),
    loss: derivatives.loss && checkDerivative("loss", derivatives.loss, rowCount, -Infinity),
  };
}

/**
 * The constant score that minimizes the training loss: the root of the gradient sum. Steps double until they bracket it,
 * since a Newton step from 0 can overflow an exponential. Returns 0 if there is no root.
 */
function findBaseScore(objective: CustomObjective, dataset: Dataset, rowState: RowState): number {
  let [score, lower, upper] = [0, -Infinity, Infinity];
  let previousStep = Infinity;
  for (let iteration = 0; iteration < MAX_BASE_SCORE_ITERATIONS; iteration++) {
    const scores = dataset.offset?.map((offset) => offset + score) ?? new Float64Array(dataset.rowCount).fill(score);
    const { gradient, hessian } = evaluateObjective(objective, dataset, scores);
    const gradientSum = computeWeightedSum(rowState, gradient);
    if (
      Math.abs(gradientSum) <=
      BASE_SCORE_TOLERANCE * computeWeightedSum(rowState, Float64Array.from(gradient, Math.abs))
    )
      return score;
    if (gradientSum > 0) upper = score;
    else lower = score;
    if (upper - lower === Infinity) {
      score -= Math.sign(gradientSum) * (1 + Math.abs(score));
      continue;
    }
    if (upper - lower <= BASE_SCORE_TOLERANCE * Math.abs(score)) return score;
    // Bisection replaces a Newton step that leaves the bracket or converges too slowly.
    const newtonScore = score - gradientSum / computeWeightedSum(rowState, hessian);
    const isNewtonStep = newtonScore > lower && newtonScore < upper && 2 * Math.abs(newtonScore - score) < previousStep;
    const nextScore = isNewtonStep ? newtonScore : (lower + upper) / 2;
    previousStep = Math.abs(nextScore - score);
    score = nextScore;
  }
  return upper - lower < Infinity ? score : 0;
}

/** A user-defined loss. */
export function createCustomObjective(dataset: Dataset, objective: CustomObjective): Objective {
  return {
    ...createIdentityLinkFields(dataset),
    name: "custom",
    createEvaluator: ({ rowState, scores, gradients }) => ({
      baseScores: [findBaseScore(objective, dataset, rowState)],
      evaluateLoss() {
        const { gradient, hessian, loss } = evaluateObjective(objective, dataset, scores.slice(0, dataset.rowCount));
        gradients.fill(0, 2 * dataset.rowCount);
        for (let row = 0; row < dataset.rowCount; row++) {
          const weight = Math.max(0, rowState.weights[row]);
          gradients[2 * row] = weight * gradient[row];
          gradients[2 * row + 1] = weight * hessian[row];
        }
        return loss && [computeWeightedSum(rowState, loss), computeWeightedSum(rowState, loss, -1)];
      },
    }),
  };
}
