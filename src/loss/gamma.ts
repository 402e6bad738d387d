import { createInvalidValueError, readFiniteNumbers } from "../table/per-row.ts";
import { logLink } from "./link.ts";
import { computeRowMean, type Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";

/** The Gamma deviance, for a positive y whose standard deviation is proportional to its mean. */
export function createGammaLoss(): Loss {
  return {
    family: "gamma",
    link: logLink,
    kernelId: LOSS_IDS.gamma.log,
    coupling: "row",
    isQuadratic: false,
    isClassification: false,
    readResponse({ target }) {
      const values = readFiniteNumbers(target);
      const invalidRow = values.findIndex((value) => value <= 0);
      if (invalidRow < 0) return { values, outputCount: 1 };
      throw createInvalidValueError(target, invalidRow, 'It must be greater than 0 for family "gamma"');
    },
    computeBaseline({ values }, weights, offset) {
      const mean = computeRowMean(values.length, weights, (row) => values[row] * (offset ? Math.exp(-offset[row]) : 1));
      return Float64Array.of(logLink.computeScore(mean));
    },
    computeSaturatedLosses: ({ values }) => new Float64Array(values).map((value) => 1 + Math.log(value)),
    computeFisherWeight: () => 1,
    getCurvatureBound: () => undefined,
    // The gradient, y / mean − 1, does not depend on the units of y.
    getGradientScale: () => 1,
  };
}
