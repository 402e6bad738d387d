// Converts between one row per cell, with success and trial counts, and one row per outcome.
import { createIndexRange } from "../core/random.ts";
import { takeFloat64, takeInt32 } from "../table/column.ts";
import type { AggregatedRows, TrainingRows } from "./training-rows.ts";
import { takeTrainingRows } from "./training-rows.ts";

/** One row for each cell's failures and one for its successes, omitting counts of 0. */
export function expandOutcomes(aggregated: AggregatedRows): TrainingRows {
  const { rowCount, trialCounts } = aggregated;
  const successCounts = (aggregated.target.column as { values: Float64Array }).values;
  const allCellIds = new Int32Array(2 * rowCount);
  const [allLabels, allCounts] = [new Float64Array(2 * rowCount), new Float64Array(2 * rowCount)];
  let outcomeCount = 0;
  for (let cell = 0; cell < rowCount; cell++) {
    for (let label = 0; label < 2; label++) {
      allCellIds[outcomeCount] = cell;
      allLabels[outcomeCount] = label;
      allCounts[outcomeCount] = label ? successCounts[cell] : trialCounts[cell] - successCounts[cell];
      outcomeCount += Number(allCounts[outcomeCount] > 0);
    }
  }
  const cellIds = allCellIds.subarray(0, outcomeCount);
  const counts = allCounts.subarray(0, outcomeCount);
  const weights = counts.map((count, row) => count * (aggregated.weights?.[cellIds[row]] ?? 1));
  const rows = takeTrainingRows(aggregated, { rowIndices: cellIds, weights });
  const column = { type: "number", values: allLabels.subarray(0, outcomeCount) } as const;
  return { ...rows, target: { ...rows.target, column }, counts, cellIds, aggregated };
}

/**
 * The rows in the caller's form, for forwarding to another estimator. If the caller gave `trialCounts`, this inverts
 * {@link expandOutcomes}, with one row for each batch or cell.
 */
export function collapseOutcomes(rows: TrainingRows): TrainingRows & Partial<AggregatedRows> {
  const { aggregated, counts, cellIds } = rows;
  if (!aggregated || !counts || !cellIds) return rows;
  const ids = rows.unitIds ?? cellIds;
  const labels = (rows.target.column as { values: Float64Array }).values;
  const rowIndices = createIndexRange(rows.rowCount).filter((row) => ids[row] !== ids[row - 1]);
  const [successCounts, trialCounts] = [new Float64Array(rowIndices.length), new Float64Array(rowIndices.length)];
  for (let row = 0, index = -1; row < rows.rowCount; row++) {
    index += Number(ids[row] !== ids[row - 1]);
    successCounts[index] += labels[row] * counts[row];
    trialCounts[index] += counts[row];
  }
  const weights = aggregated.weights && takeFloat64(aggregated.weights, takeInt32(cellIds, rowIndices));
  const cells = takeTrainingRows({ ...rows, counts: undefined, aggregated: undefined }, { rowIndices, weights });
  return { ...cells, target: { ...cells.target, column: { type: "number", values: successCounts } }, trialCounts };
}
