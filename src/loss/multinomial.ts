import { readClasses } from "../model/training-data.ts";
import { softmaxLink } from "./link.ts";
import type { Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";

/** The log loss of two or more classes, with one score per class. */
export function createMultinomialLoss(): Loss {
  return {
    family: "multinomial",
    link: softmaxLink,
    kernelId: LOSS_IDS.multinomial.softmax,
    coupling: "row",
    isQuadratic: false,
    isClassification: true,
    readResponse({ target }) {
      const { classes, codes } = readClasses(target);
      return { values: codes, classes, outputCount: classes.length };
    },
    computeBaseline({ values, outputCount }, weights) {
      const classWeights = new Float64Array(outputCount);
      for (let row = 0; row < values.length; row++) classWeights[values[row]] += weights?.[row] ?? 1;
      const totalWeight = classWeights.reduce((sum, weight) => sum + weight);
      return classWeights.map((weight) => softmaxLink.computeScore(weight / totalWeight));
    },
    computeSaturatedLosses: () => undefined,
    getCurvatureBound: () => 0.25,
    getGradientScale: () => 1,
  };
}
