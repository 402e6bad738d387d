import { createNumberRule, type OptionRule, withForeignNames } from "../core/options.ts";
import { logLink } from "./link.ts";
import { computeRowMean, type Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";
import { readNonnegativeResponse } from "./poisson.ts";

/** The variance power where none is given. */
export const DEFAULT_TWEEDIE_POWER = 1.5;

/** The rule of the option `power`. Between 1 (Poisson) and 2 (Gamma), y can be 0 and the loss is convex. */
export function createTweediePowerRule(): OptionRule {
  return withForeignNames(
    createNumberRule({ exclusiveMin: 1, exclusiveMax: 2 }),
    "var.power",
    "tweedie_variance_power",
  );
}

/** The Tweedie deviance, for a y of exact zeros and positive amounts whose variance is proportional to mean^`power`. */
export function createTweedieLoss(power: number = DEFAULT_TWEEDIE_POWER): Loss {
  return {
    family: "tweedie",
    link: logLink,
    kernelId: LOSS_IDS.tweedie.log,
    parameter: power,
    coupling: "row",
    isQuadratic: false,
    isClassification: false,
    readResponse: ({ target }) => readNonnegativeResponse(target, "tweedie"),
    computeBaseline({ values }, weights, offset) {
      const getExposure = (row: number, exponent: number): number => (offset ? Math.exp(exponent * offset[row]) : 1);
      const numerator = computeRowMean(values.length, weights, (row) => values[row] * getExposure(row, 1 - power));
      const denominator = computeRowMean(values.length, weights, (row) => getExposure(row, 2 - power));
      return Float64Array.of(logLink.computeScore(numerator / denominator));
    },
    computeSaturatedLosses: ({ values }) =>
      new Float64Array(values).map((value) => value ** (2 - power) / ((power - 1) * (2 - power))),
    computeFisherWeight: (score) => Math.exp((2 - power) * score),
    getCurvatureBound: () => undefined,
    getGradientScale: (mean) => mean ** (2 - power) || 1,
  };
}
