// The per-row formulas of each GLM family as SQL, over the columns y, w (the prior weight) and trials.

import type { GlmFamily } from "../../linear/glm/model.ts";
import type { GlmLinkName } from "../../loss/glm-links.ts";

/** `parameter` is theta or the power, as a literal. */
interface SqlFamily {
  /** The condition on y, and its description for an error message. */
  readonly support: readonly [condition: string, description: string];
  formatVariance(mean: string, parameter: string): string;
  formatUnitDeviance(mean: string, parameter: string): string;
  /** The row's term of the part of the log-likelihood that does not depend on the fit. */
  formatLikelihoodTerm(parameter: string): string;
}

/** The inverse link and its derivative. Scores are clamped to `scoreRange`, so that no working weight is 0 or infinite. */
interface SqlLink {
  readonly scoreRange?: readonly [number, number];
  formatMean(score: string): string;
  formatSlope(score: string, mean: string): string;
}

/** 1 − exp(−value), with full relative precision near 0. Not every engine has expm1. */
export function formatOneMinusExp(value: string): string {
  return `2 * tanh(${value} / 2) / (1 + tanh(${value} / 2))`;
}

/** The links that SQL can express; it has no normal distribution function for the probit. */
export const SQL_LINKS: Partial<Record<GlmLinkName, SqlLink>> = {
  identity: { formatMean: (score) => score, formatSlope: () => "1" },
  log: { scoreRange: [-200, 200], formatMean: (score) => `exp(${score})`, formatSlope: (_, mean) => mean },
  logit: {
    scoreRange: [-30, 30],
    formatMean: (score) => `1 / (1 + exp(-${score}))`,
    formatSlope: (_, mean) => `${mean} * (1 - ${mean})`,
  },
  cloglog: {
    scoreRange: [-30, 3.4],
    formatMean: (score) => formatOneMinusExp(`exp(${score})`),
    formatSlope: (score) => `exp(${score} - exp(${score}))`,
  },
};

/** ln Γ(value), which Spark lacks: Stirling's series at value + 8, with an error below 1e-11, and the recurrence. */
function formatLogGamma(value: string): string {
  const shifted = `(${value} + 8)`;
  const series = [12, -360, 1260, -1680].map((divisor, index) => `power(${shifted}, ${-1 - 2 * index}) / ${divisor}`);
  const factors = Array.from({ length: 8 }, (_, shift) => `(${value} + ${shift})`);
  const constant = (Math.log(2 * Math.PI) / 2).toExponential();
  return `((${shifted} - 5e-1) * ln(${shifted}) - ${shifted} + ${constant} + ${series.join(" + ")} - ln(${factors.join(" * ")}))`;
}

/** count × ln(count / mean), which is 0 for a count of 0. */
function formatLogRatioTerm(count: string, mean: string): string {
  return `CASE WHEN ${count} > 0 THEN ${count} * ln(${count} / ${mean}) ELSE 0 END`;
}

const NONNEGATIVE_SUPPORT = ["y >= 0", "at least 0"] as const;

/** The formulas of each family. They equal `FAMILY_FORMULAS`, which the tests verify against `fitGlm`. */
export const SQL_FAMILIES: Readonly<Record<GlmFamily, SqlFamily>> = {
  gaussian: {
    support: ["TRUE", "a number"],
    formatVariance: () => "1",
    formatUnitDeviance: (mean) => `power(y - ${mean}, 2)`,
    formatLikelihoodTerm: () => "ln(w)",
  },
  binomial: {
    support: ["y BETWEEN 0 AND 1", "from 0 to 1, or to trialCounts if that is set"],
    formatVariance: (mean) => `${mean} * (1 - ${mean})`,
    formatUnitDeviance: (mean) =>
      `2 * (${formatLogRatioTerm("y", mean)} + ${formatLogRatioTerm("(1 - y)", `(1 - ${mean})`)})`,
    formatLikelihoodTerm() {
      const terms = ["(y * trials)", "((1 - y) * trials)"].map(
        (count) => `${formatLogRatioTerm(count, "trials")} - ${formatLogGamma(`${count} + 1`)}`,
      );
      return `CASE WHEN y IN (0, 1) THEN 0 ELSE w / trials * (${formatLogGamma("trials + 1")} + ${terms.join(" + ")}) END`;
    },
  },
  poisson: {
    support: NONNEGATIVE_SUPPORT,
    formatVariance: (mean) => mean,
    formatUnitDeviance: (mean) => `2 * (${formatLogRatioTerm("y", mean)} - y + ${mean})`,
    formatLikelihoodTerm: () => `CASE WHEN y > 0 THEN w * (y * (ln(y) - 1) - ${formatLogGamma("y + 1")}) ELSE 0 END`,
  },
  negativeBinomial: {
    support: NONNEGATIVE_SUPPORT,
    formatVariance: (mean, theta) => `${mean} + ${mean} * ${mean} / ${theta}`,
    formatUnitDeviance: (mean, theta) =>
      `2 * (${formatLogRatioTerm("y", mean)} - (y + ${theta}) * ln((y + ${theta}) / (${mean} + ${theta})))`,
    formatLikelihoodTerm: (theta) =>
      `CASE WHEN y > 0 THEN w * (${formatLogGamma(`y + ${theta}`)} - ${formatLogGamma(theta)} - ${formatLogGamma("y + 1")}` +
      ` - ${theta} * ln(1 + y / ${theta}) - y * ln(1 + ${theta} / y)) ELSE 0 END`,
  },
  gamma: {
    support: ["y > 0", "greater than 0"],
    formatVariance: (mean) => `${mean} * ${mean}`,
    formatUnitDeviance: (mean) => `2 * (y / ${mean} - 1 - ln(y / ${mean}))`,
    formatLikelihoodTerm: () => "w * ln(y)",
  },
  tweedie: {
    support: NONNEGATIVE_SUPPORT,
    formatVariance: (mean, power) => `power(${mean}, ${power})`,
    formatUnitDeviance: (mean, power) =>
      `2 * (power(y, 2 - ${power}) / ((1 - ${power}) * (2 - ${power})) - y * power(${mean}, 1 - ${power}) / (1 - ${power})` +
      ` + power(${mean}, 2 - ${power}) / (2 - ${power}))`,
    formatLikelihoodTerm: () => "0",
  },
};
