// What a GLM needs of a family beyond its loss: deviances, log-likelihoods and the scale of the loss.
import { ShrinkfitError } from "../../core/errors.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { createLoss } from "../../loss/families.ts";
import { createGlmLink, type GlmLinkName } from "../../loss/glm-links.ts";
import { computeRowMean, type Loss, type ResponseData } from "../../loss/loss.ts";
import { LOSS_IDS } from "../../loss/loss-ids.generated.ts";
import { computeLogGamma } from "../../stats/gamma-functions.ts";
import { computeInformationCriteria } from "../linear-model.ts";
import type { GlmFamily } from "./model.ts";
import { sumWeightsByCount } from "./theta.ts";

/** y and its weights. For the binomial family, y is a proportion, and `weights` include the trial counts. */
export interface WeightedResponse {
  readonly values: ResponseData["values"];
  readonly weights?: Float64Array;
  readonly trialCounts?: Float64Array;
}

/** `parameter` is theta or the power, for a family that has one. */
interface FamilyFormulas {
  /** Whether the dispersion is a parameter of the distribution, instead of 1. */
  readonly hasDispersion: boolean;
  computeUnitDeviance(y: number, mean: number, parameter: number): number;
  /** The magnitude of a row's unweighted loss terms, which scales the solver's tolerances. */
  computeLossScale(response: WeightedResponse, parameter: number): number;
  /** As R defines it. */
  computeLogLikelihood(response: WeightedResponse, deviance: number, parameter: number): number;
}

/** count × ln(count / mean), which is 0 for a count of 0. */
function computeLogRatioTerm(count: number, mean: number): number {
  return count && count * Math.log(count / mean);
}

function computeMean({ values, weights }: WeightedResponse, transform = (y: number): number => y): number {
  return computeRowMean(values.length, weights, (row) => transform(values[row]));
}

function sumWeights({ values, weights }: WeightedResponse): number {
  return weights?.reduce((sum, weight) => sum + weight, 0) ?? values.length;
}

function sumOverCounts({ values, weights }: WeightedResponse, computeTerm: (count: number) => number): number {
  return sumWeightsByCount(values, weights)
    .entries()
    .reduce((sum, [count, weight]) => sum + (count && weight * computeTerm(count)), 0);
}

/** The log-likelihood of the saturated model. Without `trialCounts`, the weights count a proportion's trials. */
export function computeSaturatedBinomialLikelihood({ values, weights, trialCounts }: WeightedResponse): number {
  let sum = 0;
  for (let row = 0; row < values.length; row++) {
    if (values[row] === 0 || values[row] === 1) continue;
    const weight = weights ? weights[row] : 1;
    const trialCount = trialCounts ? trialCounts[row] : weight;
    let logProbability = computeLogGamma(trialCount + 1);
    for (const count of [values[row] * trialCount, (1 - values[row]) * trialCount])
      logProbability += computeLogRatioTerm(count, trialCount) - computeLogGamma(count + 1);
    sum += (weight / trialCount) * logProbability;
  }
  return sum;
}

/** The Gamma log-likelihood at the shape `weight` / `deviance`, from the total weight and the mean of ln y. */
export function computeGammaLogLikelihood(weight: number, meanLogY: number, deviance: number): number {
  const shape = weight / deviance;
  if (!(shape > 0 && shape < Infinity)) return Number.NaN;
  return weight * (shape * (Math.log(shape) - 1) - computeLogGamma(shape) - meanLogY - 0.5);
}

/** The formulas of each family. */
export const FAMILY_FORMULAS: Readonly<Record<GlmFamily, FamilyFormulas>> = {
  gaussian: {
    hasDispersion: true,
    computeUnitDeviance: (y, mean) => (y - mean) ** 2,
    computeLossScale: (response) => computeMean(response, (y) => y * y) || 1,
    computeLogLikelihood({ values, weights }, deviance) {
      const logWeight = weights?.reduce((sum, weight) => sum + Math.log(weight), 0) ?? 0;
      return computeInformationCriteria({ rowCount: values.length, logWeight }, deviance, 0).logLikelihood;
    },
  },
  binomial: {
    hasDispersion: false,
    computeUnitDeviance: (y, mean) => 2 * (computeLogRatioTerm(y, mean) + computeLogRatioTerm(1 - y, 1 - mean)),
    computeLossScale: () => 1,
    computeLogLikelihood: (response, deviance) => computeSaturatedBinomialLikelihood(response) - deviance / 2,
  },
  poisson: {
    hasDispersion: false,
    computeUnitDeviance: (y, mean) => 2 * (computeLogRatioTerm(y, mean) - y + mean),
    computeLossScale: (response) => computeMean(response),
    computeLogLikelihood: (response, deviance) =>
      sumOverCounts(response, (count) => count * (Math.log(count) - 1) - computeLogGamma(count + 1)) - deviance / 2,
  },
  negativeBinomial: {
    hasDispersion: false,
    computeUnitDeviance: (y, mean, theta) =>
      2 * (computeLogRatioTerm(y, mean) - (y + theta) * Math.log1p((y - mean) / (mean + theta))),
    computeLossScale: (response) => computeMean(response),
    computeLogLikelihood(response, deviance, theta) {
      const computeSaturatedTerm = (count: number): number =>
        computeLogGamma(count + theta) -
        computeLogGamma(theta) -
        computeLogGamma(count + 1) -
        theta * Math.log1p(count / theta) -
        count * Math.log1p(theta / count);
      return sumOverCounts(response, computeSaturatedTerm) - deviance / 2;
    },
  },
  gamma: {
    hasDispersion: true,
    computeUnitDeviance: (y, mean) => 2 * (y / mean - 1 - Math.log(y / mean)),
    computeLossScale: () => 1,
    computeLogLikelihood: (response, deviance) =>
      computeGammaLogLikelihood(sumWeights(response), computeMean(response, Math.log), deviance),
  },
  tweedie: {
    hasDispersion: true,
    computeUnitDeviance: (y, mean, power) =>
      2 *
      (y ** (2 - power) / ((1 - power) * (2 - power)) -
        (y * mean ** (1 - power)) / (1 - power) +
        mean ** (2 - power) / (2 - power)),
    computeLossScale: (response, power) => computeMean(response) ** (2 - power),
    // The density has no closed form.
    computeLogLikelihood: () => Number.NaN,
  },
};

/** The loss of `family` under the link of that name, by default the family's first. */
export function createGlmLoss(family: GlmFamily, linkName?: GlmLinkName, parameter?: number): Loss {
  const loss = createLoss(family, parameter);
  if (linkName === undefined || linkName === loss.link.name) return loss;
  const kernelIds: Partial<Record<GlmLinkName, number>> = LOSS_IDS[family];
  const kernelId = kernelIds[linkName];
  if (kernelId === undefined) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `fitGlm: link must be ${Object.keys(kernelIds)
        .map((name) => `"${name}"`)
        .join(" or ")} for family "${family}"; got "${linkName}".`,
    );
  }
  // Only the binomial family has further links.
  const link = createGlmLink(linkName);
  return {
    ...loss,
    link,
    kernelId,
    computeBaseline({ values }, weights, offset) {
      const meanOffset = offset ? computeRowMean(values.length, weights, (row) => offset[row]) : 0;
      return Float64Array.of(
        link.computeScore(computeRowMean(values.length, weights, (row) => values[row])) - meanOffset,
      );
    },
    computeFisherWeight(score) {
      const [failureProbability, successProbability] = link.computeMeans(
        Matrix.fromColumnMajor(Float64Array.of(score), 1, 1),
      ).data;
      const slope = link.computeMeanSlope(score);
      const variance = failureProbability * successProbability;
      return variance > 0 ? (slope / variance) * slope : 0;
    },
    getCurvatureBound: () => undefined,
  };
}
