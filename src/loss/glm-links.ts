// The links of generalized linear models. Loaded models import this file, so it has no training code.
import { Matrix } from "../linalg/matrix.ts";
import { normalDistribution } from "../stats/distributions.ts";
import { identityLink, type Link, type LinkName, logitLink, logLink } from "./link.ts";

/** The map from a GLM's mean to its linear predictor. */
export type GlmLinkName = Exclude<LinkName, "softmax">;

/** A link with one score per row. */
export interface GlmLink extends Link {
  /** The derivative of the mean with respect to the score. */
  computeMeanSlope(score: number): number;
}

/** The probabilities of both classes, each computed directly so that one near 0 keeps its relative precision. */
function mapToProbabilities({ data, rows }: Matrix, ...tails: ((score: number) => number)[]): Matrix {
  const probabilities = Matrix.zeros(rows, 2);
  for (const [column, computeTail] of tails.entries()) probabilities.column(column).set(data.map(computeTail));
  return probabilities;
}

function createProbitLink(): GlmLink {
  const { quantile, lowerTail, upperTail } = normalDistribution();
  const computeDensity = (score: number): number => Math.exp((-score * score) / 2) / Math.sqrt(2 * Math.PI);
  return {
    ...logitLink,
    name: "probit",
    computeScore: quantile,
    computeMeans: (scores) => mapToProbabilities(scores, upperTail, lowerTail),
    computeMeanSlope: computeDensity,
  };
}

function createCloglogLink(): GlmLink {
  return {
    ...logitLink,
    name: "cloglog",
    computeScore: (mean) => Math.log(-Math.log1p(-mean)),
    computeMeans: (scores) =>
      mapToProbabilities(
        scores,
        (score) => Math.exp(-Math.exp(score)),
        (score) => -Math.expm1(-Math.exp(score)),
      ),
    computeMeanSlope: (score) => Math.exp(score - Math.exp(score)),
  };
}

const LINK_FACTORIES: Readonly<Record<GlmLinkName, () => GlmLink>> = {
  identity: () => ({ ...identityLink, computeMeanSlope: () => 1 }),
  log: () => ({ ...logLink, computeMeanSlope: Math.exp }),
  logit: () => ({ ...logitLink, computeMeanSlope: (score) => 0.25 / Math.cosh(score / 2) ** 2 }),
  probit: createProbitLink,
  cloglog: createCloglogLink,
};

/** The link of that name. */
export function createGlmLink(name: GlmLinkName): GlmLink {
  return LINK_FACTORIES[name]();
}

/** The mean of y at each of `scores`: for two classes, the probability of the second. */
export function computeGlmMeans(link: Link, scores: Float64Array): Float64Array {
  const means = link.computeMeans(Matrix.fromColumnMajor(scores, scores.length, 1));
  return means.columns === 1 ? means.data : means.column(1).slice();
}
