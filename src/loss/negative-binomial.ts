import type { Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";
import { createPoissonLoss, readNonnegativeResponse } from "./poisson.ts";

/** The negative binomial deviance at a fixed `theta`, for counts with variance mean + mean² / `theta`. */
export function createNegativeBinomialLoss(theta = 1): Loss {
  return {
    ...createPoissonLoss(),
    family: "negativeBinomial",
    kernelId: LOSS_IDS.negativeBinomial.log,
    parameter: theta,
    readResponse: ({ target }) => readNonnegativeResponse(target, "negativeBinomial"),
    computeSaturatedLosses: ({ values }) =>
      new Float64Array(values).map(
        (count) => count && (count + theta) * Math.log1p(count / theta) - count * Math.log(count),
      ),
    computeFisherWeight: (score) => 1 / (Math.exp(-score) + 1 / theta),
  };
}
