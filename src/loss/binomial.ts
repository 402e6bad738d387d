import { formatValueList, ShrinkfitError } from "../core/errors.ts";
import { readClasses } from "../model/training-data.ts";
import { logitLink } from "./link.ts";
import { computeRowMean, type Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";

/** The log loss of two classes. The score is the log-odds of the second. */
export function createBinomialLoss(): Loss {
  return {
    family: "binomial",
    link: logitLink,
    kernelId: LOSS_IDS.binomial.logit,
    coupling: "row",
    isQuadratic: false,
    isClassification: true,
    readResponse({ target }) {
      const { classes, codes } = readClasses(target);
      if (classes.length === 2) return { values: codes, classes, outputCount: 1 };
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `${target.argumentName} has the classes ${formatValueList(classes)}, but family "binomial" requires exactly 2. Use family: "multinomial".`,
      );
    },
    computeBaseline({ values }, weights, offset) {
      const meanOffset = offset ? computeRowMean(values.length, weights, (row) => offset[row]) : 0;
      const mean = computeRowMean(values.length, weights, (row) => values[row]);
      return Float64Array.of(logitLink.computeScore(mean) - meanOffset);
    },
    // Labels have none; a proportion of successes has its entropy.
    computeSaturatedLosses: ({ values }) =>
      values instanceof Int32Array
        ? undefined
        : values.map((value) => (value % 1 === 0 ? 0 : -value * Math.log(value) - (1 - value) * Math.log1p(-value))),
    getCurvatureBound: () => 0.25,
    getGradientScale: () => 1,
  };
}
