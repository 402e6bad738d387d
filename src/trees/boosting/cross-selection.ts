// Proposes category crosses from the split gains of fitted trees.
import type { Ensemble } from "../ensemble.ts";
import { computeImportance } from "../ensemble.ts";
import { type CrossedColumn, crossColumns } from "../features/crosses.ts";
import { MAX_SUBSET_SEARCH_LEVELS } from "../features/encoding.ts";
import type { BoostingProblem } from "./objectives.ts";

/** The number of most important categorical columns whose pairs are candidates. */
const MAX_CROSSED_COLUMNS = 9;
/** Each cross adds a lookup table to the model, and a binary search to each prediction. */
const MAX_CROSS_COUNT = 16;

/** The pairs of the most important categorical columns. Trees already split two columns with few levels jointly. */
export function proposeCrosses({ dataset, settings }: BoostingProblem, ensemble: Ensemble): CrossedColumn[] {
  const levelCounts = ensemble.schema.levels.map((levels) => levels?.length ?? 0);
  for (const { column, values } of ensemble.codedColumns) levelCounts[column] = values.length;
  const gains = computeImportance(ensemble, "gain");
  const columns = [...settings.categorical]
    .filter((column) => levelCounts[column] > 1 && gains[column] > 0)
    .sort((first, second) => gains[second] - gains[first])
    .slice(0, MAX_CROSSED_COLUMNS);
  return columns.flatMap((firstColumn, index) =>
    columns
      .slice(index + 1)
      .filter((column) => Math.max(levelCounts[firstColumn], levelCounts[column]) > MAX_SUBSET_SEARCH_LEVELS)
      .map((secondColumn) => crossColumns(dataset, firstColumn, secondColumn)),
  );
}

/** The `crosses` with the largest split gain in `ensemble`; `crosses` itself if it is within the limit. */
export function pruneCrosses(
  crosses: readonly CrossedColumn[],
  { schema, statistics, trees }: Ensemble,
): readonly CrossedColumn[] {
  if (crosses.length <= MAX_CROSS_COUNT) return crosses;
  const gains = new Float64Array(crosses.length);
  for (const { feature, gain } of trees) {
    for (let split = 0; split < feature.length; split++) {
      const cross = statistics[feature[split] - schema.names.length]?.cross;
      if (cross !== undefined) gains[cross] += gain[split];
    }
  }
  return [...crosses.keys()]
    .sort((first, second) => gains[second] - gains[first])
    .slice(0, MAX_CROSS_COUNT)
    .map((index) => crosses[index]);
}
