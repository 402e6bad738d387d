// Sorts survival data into the nested risk sets of kernel/risk-sets.ts.
import { createIndexRange } from "../core/random.ts";
import type { SharedFloat64Array, SharedInt32Array } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";

/** The approximation of the partial likelihood for tied event times. */
export type TieMethod = "efron" | "breslow";

/** The inputs of the kernel's `RiskSets`, which documents them. */
export interface RiskSetLayout {
  readonly isEfron: boolean;
  readonly order: Int32Array;
  readonly stepStarts: readonly number[];
  readonly eventStarts: readonly number[];
  readonly stepStrata: readonly number[];
}

/** The fields of the kernel's `RiskSets`. */
export interface LoadedRiskSets
  extends Record<"order" | "stepStarts" | "eventStarts" | "stepStrata", SharedInt32Array>,
    Record<"risks" | "steps", SharedFloat64Array> {
  readonly isEfron: boolean;
  readonly stepCount: number;
}

/** The number of fields of the kernel's `RiskStep`. */
const VALUES_PER_STEP = 11;

/** A row that is censored at an event's time is at risk of that event. `events` are 0 or 1. */
export function sortRiskSets(
  times: Float64Array,
  events: Float64Array,
  strata: Int32Array,
  ties: TieMethod,
): RiskSetLayout {
  const order = createIndexRange(times.length).sort(
    (first, second) =>
      strata[first] - strata[second] ||
      times[second] - times[first] ||
      events[first] - events[second] ||
      first - second,
  );
  const [stepStarts, eventStarts, stepStrata]: number[][] = [[0], [], []];
  for (let position = 0; position < order.length;) {
    const stratum = strata[order[position]];
    const isInStratum = (): boolean => position < order.length && strata[order[position]] === stratum;
    while (isInStratum() && events[order[position]] === 0) position++;
    const eventStart = position;
    while (isInStratum() && times[order[position]] === times[order[eventStart]]) position++;
    eventStarts.push(eventStart);
    stepStarts.push(position);
    stepStrata.push(stratum);
  }
  return { isEfron: ties === "efron", order, stepStarts, eventStarts, stepStrata };
}

/** The fields for `LossRows.riskSets`. They include the outputs, so each concurrent solver needs its own. */
export function loadRiskSets(workspace: Workspace, layout: RiskSetLayout): LoadedRiskSets {
  const stepCount = layout.stepStrata.length;
  return {
    isEfron: layout.isEfron,
    stepCount,
    order: workspace.allocateInt32(layout.order),
    stepStarts: workspace.allocateInt32(layout.stepStarts),
    eventStarts: workspace.allocateInt32(layout.eventStarts),
    stepStrata: workspace.allocateInt32(layout.stepStrata),
    risks: workspace.allocateFloat64(layout.order.length + 1),
    steps: workspace.allocateFloat64(stepCount * VALUES_PER_STEP),
  };
}
