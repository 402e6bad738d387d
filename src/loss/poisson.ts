import { ShrinkfitError } from "../core/errors.ts";
import { type ArgumentColumn, readFiniteNumbers } from "../table/per-row.ts";
import { logLink } from "./link.ts";
import { computeRowMean, type Loss, type ResponseData } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";

/** Reads a y of at least 0 that is not all zeros, whose mean would have no logarithm. */
export function readNonnegativeResponse(target: ArgumentColumn, family: Loss["family"]): ResponseData {
  const values = readFiniteNumbers(target, 0);
  if (values.some((value) => value > 0)) return { values, outputCount: 1 };
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `${target.argumentName} is 0 in every row; family "${family}" requires at least one value greater than 0.`,
  );
}

/** The Poisson deviance, for counts and rates. The score is the logarithm of the mean. */
export function createPoissonLoss(): Loss {
  return {
    family: "poisson",
    link: logLink,
    kernelId: LOSS_IDS.poisson.log,
    coupling: "row",
    isQuadratic: false,
    isClassification: false,
    readResponse: ({ target }) => readNonnegativeResponse(target, "poisson"),
    computeBaseline({ values }, weights, offset) {
      const meanExposure = offset ? computeRowMean(values.length, weights, (row) => Math.exp(offset[row])) : 1;
      const meanCount = computeRowMean(values.length, weights, (row) => values[row]);
      return Float64Array.of(logLink.computeScore(meanCount / meanExposure));
    },
    computeSaturatedLosses: ({ values }) =>
      new Float64Array(values).map((count) => count && count * (1 - Math.log(count))),
    getCurvatureBound: () => undefined,
    getGradientScale: (mean) => mean || 1,
  };
}
