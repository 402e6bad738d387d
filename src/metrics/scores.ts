// Reads true labels together with scores or probabilities.
import { formatValueList, ShrinkfitError } from "../core/errors.ts";
import type { Matrix } from "../linalg/matrix.ts";
import type { Label } from "../model/types.ts";
import {
  type Labels,
  readLabels,
  readNumbers,
  readTrialOutcomes,
  readWeights,
  repeatTwice,
  type Values,
} from "./arguments.ts";
import { type PositiveOptions, resolveClasses } from "./classes.ts";

/** One score per row, for the positive class; or rows × classes, as from `predictDistribution`. */
export type Scores = Values<number> | Matrix;

/** The validated arguments of a score-based metric. */
export interface ScoredLabels extends Labels {
  readonly classes: readonly Label[];
  /** One column for the positive class, or one for each class. */
  readonly columns: readonly Float64Array[];
  readonly weights?: Float64Array;
}

/** Reads labels, and scores from `minimum` to `maximum`. */
export function readScoredLabels(
  truth: Values<Label>,
  predicted: Scores,
  options: PositiveOptions,
  minimum?: number,
  maximum?: number,
): ScoredLabels {
  const rowCount = truth?.length;
  const rowWeights = readWeights(options, rowCount);
  const outcomes =
    options.trialCounts === undefined ? undefined : readTrialOutcomes(truth, options.trialCounts, rowWeights);
  const weights = outcomes?.weights ?? rowWeights;
  const labels = readLabels("truth", outcomes?.labels ?? truth, undefined, weights);
  const classes = resolveClasses(labels.distinctLabels, options);
  const matrix = predicted as Matrix;
  const isMatrix = typeof matrix?.column === "function";
  if (isMatrix && matrix.columns !== classes.length) {
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      `predicted has ${matrix.columns} columns for the classes ${formatValueList(classes)}. Pass { classes: model.classes }.`,
    );
  }
  const rawColumns = isMatrix ? Array.from(classes, (_, index) => matrix.column(index)) : [predicted as Values<number>];
  const columns = rawColumns.map((rawColumn) => readNumbers("predicted", rawColumn, rowCount, minimum, maximum));
  return {
    ...labels,
    classes,
    columns: outcomes ? columns.map((column) => new Float64Array(repeatTwice(column))) : columns,
    weights,
  };
}

/** The scores of one class. */
export function getClassScores({ classes, columns }: ScoredLabels, label: Label): Float64Array {
  return columns[columns.length > 1 ? classes.indexOf(label) : 0];
}
