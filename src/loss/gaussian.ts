import { readFiniteNumbers } from "../table/per-row.ts";
import { identityLink } from "./link.ts";
import { computeRowMean, type Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";

/** Squared error. */
export function createGaussianLoss(): Loss {
  return {
    family: "gaussian",
    link: identityLink,
    kernelId: LOSS_IDS.gaussian.identity,
    coupling: "row",
    isQuadratic: true,
    isClassification: false,
    readResponse: ({ target }) => ({ values: readFiniteNumbers(target), outputCount: 1 }),
    computeBaseline: ({ values }, weights, offset) =>
      Float64Array.of(computeRowMean(values.length, weights, (row) => values[row] - (offset?.[row] ?? 0))),
    computeSaturatedLosses: () => undefined,
    getCurvatureBound: () => 1,
    getGradientScale: (_mean, standardDeviation) => standardDeviation,
  };
}
