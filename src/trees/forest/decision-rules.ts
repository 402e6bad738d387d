// One tree as a table of nested conditions, for display.
import { type Cell, type DisplayTable, formatNumber } from "../../core/display.ts";
import { type Ensemble, getFeatureColumn } from "../ensemble.ts";
import { CATEGORICAL, computeSubtreeSums, getLeftCategories, MISSING_LEFT, type Tree } from "../tree.ts";

const MAX_DISPLAY_DEPTH = 4;

/** The conditions of a split's left and right branch. */
function formatConditions(ensemble: Ensemble, tree: Tree, split: number): [string, string] {
  const { schema, codedColumns } = ensemble;
  const column = getFeatureColumn(ensemble, tree.feature[split]);
  const name = schema.names[column];
  if (tree.flags[split] & CATEGORICAL) {
    const levels = schema.levels[column] ?? codedColumns.find((codedColumn) => codedColumn.column === column)?.values;
    const levelList = Array.from(getLeftCategories(tree, split), (code) => levels?.[code] ?? code).join(", ");
    return [`${name} in ${levelList}`, `${name} not in ${levelList}`];
  }
  const threshold = tree.threshold[split];
  if (threshold === Infinity && !(tree.flags[split] & MISSING_LEFT)) return [`${name} present`, `${name} missing`];
  const featureLabel = column === tree.feature[split] ? name : `level score of ${name}`;
  return [`${featureLabel} ≤ ${formatNumber(threshold, 7)}`, `${featureLabel} > ${formatNumber(threshold, 7)}`];
}

/** The top levels of the ensemble's first tree. `formatMeans` converts a node's means to the `columnHeaders` cells. */
export function describeRules(
  ensemble: Ensemble,
  columnHeaders: readonly string[],
  formatMeans: (means: number[]) => Cell[],
): DisplayTable {
  const { leafWidth, trees } = ensemble;
  const [tree] = trees;
  const splitCover = computeSubtreeSums(tree, tree.leafCover);
  const splitTotals = Array.from({ length: leafWidth }, (_, outputIndex) =>
    computeSubtreeSums(
      tree,
      tree.leafCover.map((cover, leaf) => cover * tree.leafValues[leaf * leafWidth + outputIndex]),
    ),
  );
  const rows: Cell[][] = [];
  function visitNode(node: number, condition: string, depth: number): void {
    const cover = node < 0 ? tree.leafCover[~node] : splitCover[node];
    const means = splitTotals.map((totals, outputIndex) =>
      node < 0 ? tree.leafValues[~node * leafWidth + outputIndex] : totals[node] / cover,
    );
    const isTruncated = node >= 0 && depth === MAX_DISPLAY_DEPTH;
    rows.push([`${"│ ".repeat(depth)}${condition}${isTruncated ? " …" : ""}`, cover, ...formatMeans(means)]);
    if (node < 0 || isTruncated) return;
    const [leftCondition, rightCondition] = formatConditions(ensemble, tree, node);
    visitNode(tree.left[node], leftCondition, depth + 1);
    visitNode(tree.right[node], rightCondition, depth + 1);
  }
  visitNode(tree.left.length > 0 ? 0 : -1, "all rows", 0);
  return { header: ["condition", "rows", ...columnHeaders], rows };
}
