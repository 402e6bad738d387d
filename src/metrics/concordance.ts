import { ShrinkfitError } from "../core/errors.ts";
import { checkOptions, deferredRule, isList } from "../core/options.ts";
import { createRowError } from "../core/row-error.ts";
import { sortRiskSets } from "../loss/risk-sets.ts";
import type { Label } from "../model/types.ts";
import {
  createMetricRules,
  type MetricOptions,
  readLabels,
  readNumbers,
  readWeights,
  type Values,
} from "./arguments.ts";

/** Options of {@link computeConcordanceIndex}. */
export interface ConcordanceOptions extends MetricOptions {
  /** 1 or true for an event, and 0 or false for a censored row. Default: every row is an event. */
  readonly event?: Values<number | boolean>;
  /** Only rows of the same stratum are compared. */
  readonly strata?: Values<Label>;
}

function readEventValues(event: ConcordanceOptions["event"], rowCount: number): Float64Array {
  if (event === undefined) return new Float64Array(rowCount).fill(1);
  const list = isList(event) ? Array.from(event, (value) => (typeof value === "boolean" ? +value : value)) : event;
  const events = readNumbers("event", list, rowCount, 0, 1);
  const invalidRow = events.findIndex((value) => value % 1 !== 0);
  if (invalidRow < 0) return events;
  const reason = `is ${events[invalidRow]}. It must be 0 or 1.`;
  throw createRowError("INVALID_INPUT", invalidRow, { argumentName: "event" }, reason);
}

function readStratumCodes(strata: ConcordanceOptions["strata"], rowCount: number): Int32Array {
  if (strata === undefined) return new Int32Array(rowCount);
  const { labels, distinctLabels } = readLabels("strata", strata, rowCount);
  const codes = new Map(distinctLabels.map((label, code) => [label, code]));
  return Int32Array.from(labels, (label) => codes.get(label) as number);
}

/** Each value's rank from 1. Equal values share the lowest. */
function rankValues(values: Float64Array): Int32Array {
  const sortedValues = values.toSorted();
  return new Int32Array(values.length).map((_, row) => {
    let smallerCount = 0;
    for (let end = values.length; smallerCount < end;) {
      const middle = (smallerCount + end) >>> 1;
      if (sortedValues[middle] < values[row]) smallerCount = middle + 1;
      else end = middle;
    }
    return smallerCount + 1;
  });
}

/**
 * Harrell's C: of the pairs in which one row is known to have had its event first, the fraction where that row has the
 * higher risk. A tie in risk counts as 0.5, and a pair's weight is the product of its rows' weights.
 */
export function computeConcordanceIndex(
  times: Values<number>,
  risks: Values<number>,
  options?: ConcordanceOptions,
): number {
  const rules = { ...createMetricRules(), event: deferredRule, strata: deferredRule };
  const checkedOptions = checkOptions("computeConcordanceIndex", options, rules);
  const timeValues = readNumbers("times", times);
  const rowCount = timeValues.length;
  const ranks = rankValues(readNumbers("risks", risks, rowCount));
  const weights = readWeights(checkedOptions, rowCount);
  const { order, stepStarts, eventStarts, stepStrata } = sortRiskSets(
    timeValues,
    readEventValues(checkedOptions.event, rowCount),
    readStratumCodes(checkedOptions.strata, rowCount),
    "breslow",
  );
  // A Fenwick tree of the weight at risk, by rank.
  const tree = new Float64Array(rowCount + 1);
  function sumUpTo(rank: number): number {
    let sum = 0;
    for (let node = rank; node > 0; node -= node & -node) sum += tree[node];
    return sum;
  }
  function updateRows(start: number, end: number, update: (sum: number, weight: number) => number): void {
    for (let position = start; position < end; position++) {
      const row = order[position];
      for (let node = ranks[row]; node <= rowCount; node += node & -node)
        tree[node] = update(tree[node], weights?.[row] ?? 1);
    }
  }
  const addWeight = (sum: number, weight: number): number => sum + weight;
  let [concordantWeight, pairWeight, stratumStart] = [0, 0, 0];
  for (const [step, eventStart] of eventStarts.entries()) {
    const [start, end] = [stepStarts[step], stepStarts[step + 1]];
    if (stepStrata[step] !== stepStrata[step - 1]) {
      updateRows(stratumStart, start, () => 0);
      stratumStart = start;
    }
    updateRows(start, eventStart, addWeight);
    for (let position = eventStart; position < end; position++) {
      const [rank, weight] = [ranks[order[position]], weights?.[order[position]] ?? 1];
      concordantWeight += (weight * (sumUpTo(rank - 1) + sumUpTo(rank))) / 2;
      pairWeight += weight * sumUpTo(rowCount);
    }
    updateRows(eventStart, end, addWeight);
  }
  if (pairWeight > 0) return concordantWeight / pairWeight;
  throw new ShrinkfitError(
    "TOO_FEW_ROWS",
    "The concordance index requires an event that another row outlasts; times and event have none. Use more rows or fewer folds.",
  );
}
