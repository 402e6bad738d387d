import type { Report } from "../core/display.ts";
import type { LinearPredictor } from "./linear-predictor.ts";

const MAX_DISPLAY_FEATURE_COUNT = 30;

/** The intercepts and nonzero coefficients for display: in feature order, or the largest first if some are omitted. */
export function createCoefficientTable(
  header: readonly string[],
  featureNames: readonly string[],
  { coefficients, intercepts }: Pick<LinearPredictor, "coefficients" | "intercepts">,
): Report["parts"] {
  const featureCount = featureNames.length;
  const magnitudes = new Float64Array(featureCount);
  for (let index = 0; index < coefficients.length; index++)
    magnitudes[index % featureCount] = Math.max(magnitudes[index % featureCount], Math.abs(coefficients[index]));
  const activeFeatures = [...magnitudes.keys().filter((feature) => magnitudes[feature] !== 0)];
  const omittedCount = activeFeatures.length - MAX_DISPLAY_FEATURE_COUNT;
  if (omittedCount > 0) activeFeatures.sort((first, second) => magnitudes[second] - magnitudes[first]);
  const rows = activeFeatures
    .slice(0, MAX_DISPLAY_FEATURE_COUNT)
    .map((feature) => [
      featureNames[feature],
      ...Array.from(intercepts, (_, output) => coefficients[output * featureCount + feature]),
    ]);
  const table = { header, rows: [["(Intercept)", ...intercepts], ...rows] };
  return omittedCount > 0 ? [table, `… and ${omittedCount} more of smaller magnitude, in coefficients`] : [table];
}
