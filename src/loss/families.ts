// The table of families. `Family` is generated from the kernel, so a family without an entry is a compile error.
import { createBinomialLoss } from "./binomial.ts";
import { createCoxLoss } from "./cox.ts";
import { createGammaLoss } from "./gamma.ts";
import { createGaussianLoss } from "./gaussian.ts";
import { createHuberLoss } from "./huber.ts";
import type { Family, Loss } from "./loss.ts";
import { createMultinomialLoss } from "./multinomial.ts";
import { createNegativeBinomialLoss } from "./negative-binomial.ts";
import { createPoissonLoss } from "./poisson.ts";
import { createTweedieLoss } from "./tweedie.ts";

const LOSS_FACTORIES: Readonly<Record<Family, (parameter?: number) => Loss>> = {
  gaussian: createGaussianLoss,
  huber: createHuberLoss,
  binomial: createBinomialLoss,
  multinomial: createMultinomialLoss,
  poisson: createPoissonLoss,
  negativeBinomial: createNegativeBinomialLoss,
  tweedie: createTweedieLoss,
  gamma: createGammaLoss,
  cox: () => createCoxLoss(),
};

/**
 * The loss of `family`, with its fixed `parameter` if it has one. An estimator with a fixed family imports that
 * family's file instead, for a smaller bundle.
 */
export function createLoss(family: Family, parameter?: number): Loss {
  return LOSS_FACTORIES[family](parameter);
}
