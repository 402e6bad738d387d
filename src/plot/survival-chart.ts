import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { deferredRule } from "../core/options.ts";
import { createIndexRange } from "../core/random.ts";
import type { BaselineHazard } from "../linear/cox/baseline.ts";
import type { CoxModel, SurvivalPredictOptions } from "../linear/cox/model.ts";
import type { Label, PerRow } from "../model/types.ts";
import type { Input } from "../table/input.ts";
import { factorizeArgument, readPerRowArgument } from "../table/per-row.ts";
import { assertNotEmpty, assertResultFields } from "./arguments.ts";
import {
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  escapeTitle,
  formatCount,
  PALETTE,
  resolveSize,
} from "./chart.ts";
import { sampleIndices } from "./downsampling.ts";
import { createLayer, createNumericChannel, createSeriesColorChannel } from "./encodings.ts";

/** Options of {@link plotSurvival}. */
export interface SurvivalChartOptions extends ChartOptions, Pick<SurvivalPredictOptions, "strata" | "offset"> {
  /** One curve for each value: the mean over its rows. Default: a curve for each of up to 10 rows, else one in all. */
  readonly by?: PerRow<Label>;
}

const MAX_TIME_COUNT = 200;
/** Limits the matrix of one `predictSurvival` call. */
const MAX_PREDICTION_COUNT = 2 ** 22;

/** 0, a sample of the event times, and the end of follow-up. */
function chooseTimes(baselines: readonly BaselineHazard[]): number[] {
  const eventTimes = Float64Array.from(new Set(baselines.flatMap(({ times }) => [...times]))).sort();
  const maxTime = baselines.reduce((max, baseline) => Math.max(max, baseline.maxTime), 0);
  const sampledTimes = sampleIndices(eventTimes.length, MAX_TIME_COUNT).map((index) => eventTimes[index]);
  return [...new Set([0, ...sampledTimes, eventTimes[eventTimes.length - 1], maxTime])];
}

function assignCurves(x: Input, rowCount: number, by?: PerRow<Label>): { codes: Int32Array; names: string[] } {
  if (by === undefined) {
    if (rowCount > PALETTE.length) return { codes: new Int32Array(rowCount), names: [""] };
    return { codes: createIndexRange(rowCount), names: Array.from({ length: rowCount }, (_, row) => `Row ${row}`) };
  }
  const argument = readPerRowArgument("by", by, x, rowCount);
  const { codes, distinctValues } = factorizeArgument(argument);
  if (distinctValues.length > PALETTE.length) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `plotSurvival: by has ${distinctValues.length} distinct values, such as ${formatValue(distinctValues[0])}; the limit is ${PALETTE.length}. Bin them first.`,
      { columnName: argument.columnName },
    );
  }
  return {
    codes,
    names: distinctValues.map((value) => String(argument.column.type === "boolean" ? Boolean(value) : value)),
  };
}

/** The survival curves that a model of `fitCox` predicts for the rows of `x`. */
export function plotSurvival(model: CoxModel, x: Input, options?: SurvivalChartOptions): Chart {
  const rules = { by: deferredRule, strata: deferredRule, offset: deferredRule };
  const { title, width, height, by, ...predictOptions } = checkChartOptions("plotSurvival", options, rules);
  assertResultFields("plotSurvival", model, ["predictSurvival", "baselineHazards"], "a model of fitCox");
  const times = chooseTimes(model.baselineHazards);
  const rowCount = model.predictSurvival(x, [0], predictOptions).rows;
  assertNotEmpty("plotSurvival", rowCount, "row in x");
  const { codes, names } = assignCurves(x, rowCount, by);
  const rowCounts = new Float64Array(names.length);
  for (const code of codes) rowCounts[code]++;
  const points: object[] = [];
  const timesPerCall = Math.ceil(MAX_PREDICTION_COUNT / rowCount);
  for (let start = 0; start < times.length; start += timesPerCall) {
    const survival = model.predictSurvival(x, times.slice(start, start + timesPerCall), predictOptions);
    for (let index = 0; index < survival.columns; index++) {
      const [sums, column] = [new Float64Array(names.length), survival.column(index)];
      for (let row = 0; row < rowCount; row++) sums[codes[row]] += column[row];
      points.push(
        ...names.map((series, code) => ({
          series,
          time: times[start + index],
          survival: sums[code] / rowCounts[code],
        })),
      );
    }
  }
  const legend =
    names.length > 1 || by !== undefined ? { title: typeof by === "string" ? escapeTitle(by) : null } : null;
  const encoding = {
    x: createNumericChannel("time", "Time", { domain: [0, times.at(-1) || 1], nice: false }),
    y: createNumericChannel("survival", "Survival probability", { domain: [0, 1] }),
    color: createSeriesColorChannel(names, legend),
  };
  const subtitle = rowCount > names.length ? `Mean prediction over ${formatCount(rowCount)} rows` : undefined;
  return createChart({ title }, "Predicted survival", subtitle, {
    ...resolveSize({ width, height }),
    layer: [createLayer(points, { type: "line", strokeWidth: 1.8, interpolate: "step-after" }, encoding)],
  });
}
