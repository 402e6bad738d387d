// The baseline hazard of a Cox model, and the survival curves that it gives. It imports no kernel.
import { formatValue } from "../../core/errors.ts";
import { createRowError } from "../../core/row-error.ts";
import { Matrix } from "../../linalg/matrix.ts";
import type { RiskSetLayout } from "../../loss/risk-sets.ts";
import type { Label } from "../../model/types.ts";
import { type ArgumentColumn, factorizeArgument } from "../../table/per-row.ts";

/** The step function of one stratum's cumulative hazard, at a relative risk of 1. */
export interface BaselineHazard {
  /** The stratum's value as text; empty without strata. */
  readonly stratum: string;
  /** The distinct event times, ascending. */
  readonly times: Float64Array;
  /** The natural logarithm of the cumulative hazard from each of `times` on. */
  readonly logCumulativeHazards: Float64Array;
  /** The last time of an event or of censoring. */
  readonly maxTime: number;
}

/** Each row's code, and each code's stratum as text. */
export function readStrata(strata: ArgumentColumn): { codes: Int32Array; names: string[] } {
  const { codes, distinctValues } = factorizeArgument(strata);
  const toLabel = (value: Label): Label => (strata.column.type === "boolean" ? Boolean(value) : value);
  return { codes, names: distinctValues.map((value) => String(toLabel(value))) };
}

/** Collects the steps that have events by stratum. `logHazards` has one value per step. */
export function createBaselineHazards(
  { order, stepStarts, eventStarts, stepStrata }: RiskSetLayout,
  times: Float64Array,
  logHazards: Float64Array,
  stratumNames: readonly string[],
): BaselineHazard[] {
  return Array.from(
    Map.groupBy(stepStrata.keys(), (step) => stepStrata[step]),
    ([stratum, steps]) => {
      const eventSteps = steps.filter((step) => eventStarts[step] < stepStarts[step + 1]).reverse();
      return {
        stratum: stratumNames[stratum],
        times: Float64Array.from(eventSteps, (step) => times[order[eventStarts[step]]]),
        logCumulativeHazards: Float64Array.from(eventSteps, (step) => logHazards[step]),
        maxTime: times[order[stepStarts[steps[0]]]],
      };
    },
  );
}

function findLogHazard({ times, logCumulativeHazards }: BaselineHazard, time: number): number {
  let count = 0;
  for (let end = times.length; count < end;) {
    const middle = (count + end) >>> 1;
    if (times[middle] <= time) count = middle + 1;
    else end = middle;
  }
  return count === 0 ? -Infinity : logCumulativeHazards[count - 1];
}

/** Rows × times: exp(−cumulative hazard × exp(score)), under the baseline of each row's stratum. */
export function computeSurvival(
  baselines: readonly BaselineHazard[],
  scores: Float64Array,
  times: Float64Array,
  strata?: ArgumentColumn,
): Matrix {
  const { codes, names } = strata ? readStrata(strata) : { codes: new Int32Array(scores.length), names: [""] };
  const baselinesByName = new Map(baselines.map((baseline) => [baseline.stratum, baseline]));
  const rowBaselines = names.map((name, code) => {
    const baseline = baselinesByName.get(name);
    if (baseline) return baseline;
    const location = { argumentName: strata?.argumentName, columnName: strata?.columnName };
    const reason = `is ${formatValue(name)}, which is not among the training strata and has no baseline hazard.`;
    throw createRowError("INVALID_INPUT", codes.indexOf(code), location, reason);
  });
  const survival = Matrix.zeros(scores.length, times.length);
  for (const [index, time] of times.entries()) {
    const [logHazards, column] = [
      rowBaselines.map((baseline) => findLogHazard(baseline, time)),
      survival.column(index),
    ];
    for (let row = 0; row < scores.length; row++)
      column[row] = Math.exp(-Math.exp(logHazards[codes[row]] + scores[row]));
  }
  return survival;
}
