// Link functions, and the default link of each family. Loaded models import this file, so it has no training code.
import { Matrix } from "../linalg/matrix.ts";
import { computeClassProbabilities } from "../model/classifier.ts";
import { type Family, LOSS_IDS } from "./loss-ids.generated.ts";

/** The name of a link that some family supports. */
export type LinkName = { [Name in Family]: keyof (typeof LOSS_IDS)[Name] }[Family];

/** The map between the mean of y and the score (the linear predictor). */
export interface Link {
  readonly name: LinkName;
  /** Whether the means are class probabilities. */
  readonly isProbability: boolean;
  /** Whether a row has one score per class. Adding a constant to all of them then has no effect. */
  readonly isMultivariate: boolean;
  /** The score of one mean. */
  computeScore(mean: number): number;
  /** The inverse link of rows × outputs `scores`: one column of means, or one column of probabilities per class. */
  computeMeans(scores: Matrix): Matrix;
}

/** η = μ. */
export const identityLink: Link = {
  name: "identity",
  isProbability: false,
  isMultivariate: false,
  computeScore: (mean) => mean,
  computeMeans: (scores) => scores,
};

/** η = ln μ. */
export const logLink: Link = {
  name: "log",
  isProbability: false,
  isMultivariate: false,
  computeScore: (mean) => Math.log(mean),
  computeMeans: ({ data, rows, columns }) => Matrix.fromColumnMajor(data.map(Math.exp), rows, columns),
};

/** η = ln(p / (1 − p)), where p is the probability of the second class. */
export const logitLink: Link = {
  name: "logit",
  isProbability: true,
  isMultivariate: false,
  computeScore: (mean) => Math.log(mean / (1 - mean)),
  computeMeans: computeClassProbabilities,
};

/** ηₖ = ln pₖ, up to a constant per row. */
export const softmaxLink: Link = {
  name: "softmax",
  isProbability: true,
  isMultivariate: true,
  computeScore: (mean) => Math.log(mean),
  computeMeans: computeClassProbabilities,
};

/** Every default link by name. The other links of the binomial family are in binomial-links.ts. */
export const LINKS: Readonly<Record<Exclude<LinkName, "probit" | "cloglog">, Link>> = {
  identity: identityLink,
  log: logLink,
  logit: logitLink,
  softmax: softmaxLink,
};

/** The families for option rules and loaders. The negative binomial is omitted: only `fitGlm` estimates its theta. */
export function listFamilies(): Family[] {
  return (Object.keys(LOSS_IDS) as Family[]).filter((family) => family !== "negativeBinomial");
}

/** The link that `family` has unless another is requested. */
export function getDefaultLink(family: Family): Link {
  return LINKS[Object.keys(LOSS_IDS[family])[0] as keyof typeof LINKS];
}
