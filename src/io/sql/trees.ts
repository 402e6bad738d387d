// The SQL form of an ensemble: a sum of nested CASE expressions.
import { ShrinkfitError } from "../../core/errors.ts";
import { type Ensemble, getFeatureColumn } from "../../trees/ensemble.ts";
import { LIGHTGBM_ZERO_THRESHOLD } from "../../trees/predict/feature-slots.ts";
import { CATEGORICAL, getLeftCategories, MISSING_LEFT, type Tree, ZERO_IS_MISSING } from "../../trees/tree.ts";
import { findNonDefaultCodes } from "../split-routing.ts";
import { assertSqlLength, formatIn, type SqlRow, type SqlWriter } from "./writer.ts";

/** The engines parse nested expressions recursively, and reject or overflow on deeper ones. */
const MAX_TREE_DEPTH = 100;

/** A row takes the branch `goLeft` if `condition` is TRUE, and the other one if it is FALSE or NULL. */
interface SplitCondition {
  readonly condition: string;
  readonly goLeft: boolean;
}

function formatNumericSplit(
  writer: SqlWriter,
  ensemble: Ensemble,
  tree: Tree,
  split: number,
  number: string,
): SplitCondition {
  const flags = tree.flags[split];
  const isMissingLeft = (flags & MISSING_LEFT) !== 0;
  // XGBoost rounds its input to float32.
  const roundedNumber = ensemble.absentIsMissing ? `CAST(${number} AS REAL)` : number;
  let value = number;
  if (flags & ZERO_IS_MISSING)
    value = `CASE WHEN abs(${number}) > ${writer.formatDouble(LIGHTGBM_ZERO_THRESHOLD)} THEN ${number} END`;
  if (ensemble.missingValue !== undefined)
    value = `CASE WHEN ${roundedNumber} <> ${writer.formatDouble(ensemble.missingValue)} THEN ${number} END`;
  if (!(flags & CATEGORICAL))
    return {
      condition: `${value} ${isMissingLeft ? ">" : "<="} ${writer.formatDouble(tree.threshold[split])}`,
      goLeft: !isMissingLeft,
    };
  const isListed = formatIn(`floor(abs(${roundedNumber}))`, Array.from(getLeftCategories(tree, split), String));
  const isLeftCode = `${value} ${ensemble.absentIsMissing ? ">= 0" : "> -1"} AND ${isListed}`;
  return { condition: isMissingLeft ? `${value} IS NULL OR (${isLeftCode})` : isLeftCode, goLeft: true };
}

function formatSplit(writer: SqlWriter, row: SqlRow, ensemble: Ensemble, tree: Tree, split: number): SplitCondition {
  const columnIndex = getFeatureColumn(ensemble, tree.feature[split]);
  const column = row(ensemble.schema.names[columnIndex]);
  const levels = ensemble.schema.levels[columnIndex];
  if (levels) {
    const { codes, goLeft } = findNonDefaultCodes(ensemble, tree, split, levels.length);
    return { condition: column.formatIsIn(codes.map((code) => levels[code])), goLeft };
  }
  const values = ensemble.codedColumns.find((codedColumn) => codedColumn.column === columnIndex)?.values;
  if (!values) return formatNumericSplit(writer, ensemble, tree, split, column.formatNumber());
  const { codes, goLeft } = findNonDefaultCodes(ensemble, tree, split, values.length);
  return {
    condition: formatIn(
      column.formatNumber(),
      codes.map((code) => writer.formatDouble(values[code])),
    ),
    goLeft,
  };
}

/** The raw score of `output`: its base score plus its leaf value in each tree. */
export function formatEnsembleScore(writer: SqlWriter, row: SqlRow, ensemble: Ensemble, output: number): string {
  const { trees, baseScores, leafWidth } = ensemble;
  let length = 0;
  function formatNode(tree: Tree, node: number, depth: number): string {
    if (node < 0) return writer.formatDouble(tree.leafValues[~node * leafWidth + (output % leafWidth)]);
    if (depth >= MAX_TREE_DEPTH)
      throw new ShrinkfitError(
        "TOO_LARGE",
        `exportSql supports trees of depth at most ${MAX_TREE_DEPTH}. Set maxDepth.`,
      );
    const { condition, goLeft } = formatSplit(writer, row, ensemble, tree, node);
    length += condition.length;
    assertSqlLength(length);
    const children = goLeft ? [tree.left[node], tree.right[node]] : [tree.right[node], tree.left[node]];
    const [matched, unmatched] = children.map((child) => formatNode(tree, child, depth + 1));
    return `CASE WHEN ${condition} THEN ${matched} ELSE ${unmatched} END`;
  }
  const outputTrees = trees.filter((_, index) => leafWidth > 1 || index % baseScores.length === output);
  const treeScores = outputTrees.map((tree) => formatNode(tree, tree.left.length > 0 ? 0 : -1, 0));
  return writer.formatSum([writer.formatDouble(baseScores[output]), ...treeScores]);
}
