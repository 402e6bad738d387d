// The SQL form of a linear predictor.
import { ShrinkfitError } from "../../core/errors.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import type { SqlRow, SqlWriter } from "./writer.ts";

/** The effect of a level that was not seen in training: NULL, 0, or the mean effect of the column's levels. */
export type UnseenEffect = "null" | "zero" | "mean";

/** The score of `output`, without any offset. It is NULL if a column with a nonzero effect is missing. */
export function formatLinearScore(
  writer: SqlWriter,
  row: SqlRow,
  { schema, coding, coefficients, intercepts }: LinearPredictor,
  output: number,
  unseenEffect: UnseenEffect,
): string {
  if (schema.formula)
    throw new ShrinkfitError(
      "UNSUPPORTED",
      "exportSql does not support a model with a formula. Compute its terms as columns, and fit on those.",
    );
  const terms = [writer.formatDouble(intercepts[output])];
  const referenceEffects = coding === "drop first" ? [0] : [];
  let coefficientIndex = (output * coefficients.length) / intercepts.length;
  for (const [column, levels] of schema.levels.entries()) {
    const start = coefficientIndex;
    coefficientIndex += levels ? levels.length - referenceEffects.length : 1;
    if (!levels) {
      if (coefficients[start] !== 0)
        terms.push(`${writer.formatDouble(coefficients[start])} * ${row(schema.names[column]).formatNumber()}`);
      continue;
    }
    const effects = [...referenceEffects, ...coefficients.subarray(start, coefficientIndex)];
    if (unseenEffect !== "null" && !effects.some(Boolean)) continue;
    const mean = effects.reduce((sum, effect) => sum + effect, 0) / effects.length;
    const unseen = { null: Number.NaN, zero: 0, mean }[unseenEffect];
    terms.push(writer.formatLookup(row(schema.names[column]), levels, effects, { missing: Number.NaN, unseen }));
  }
  return writer.formatSum(terms);
}
