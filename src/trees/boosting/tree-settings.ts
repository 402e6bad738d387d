// The alternatives to the default tree settings that the search tries on small tables.
import { computeTrialsPerRow } from "../../model/training-rows.ts";
import type { BoostingProblem } from "./objectives.ts";
import type { BoostingSettings, GbdtOptions } from "./options.ts";

/** With fewer rows, the validation loss is too noisy to compare settings; with more, the default tree size is adequate. */
const SEARCHED_ROW_COUNTS = { min: 200, max: 10_000 };

/** Increasingly small and randomized trees, to be tried in order. A setting in `options` is never overridden. */
export function proposeTreeSettings({ dataset }: BoostingProblem, options: GbdtOptions): Partial<BoostingSettings>[] {
  const { rowCount } = dataset.training;
  if (rowCount < SEARCHED_ROW_COUNTS.min || rowCount > SEARCHED_ROW_COUNTS.max || options.maxLeaves) return [];
  const randomization = {
    ...(options.minLeafRows === undefined && { minLeafRows: Math.ceil(5 / computeTrialsPerRow(dataset.training)) }),
    ...(options.rowFraction === undefined && !options.goss && { rowFraction: 0.5 }),
    ...(options.columnFraction === undefined && { columnFraction: 0.5 }),
  };
  return [12, 4].map((maxLeaves) => ({ ...randomization, maxLeaves }));
}
