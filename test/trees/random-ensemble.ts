// Random ensembles with every kind of split, and a reference implementation of their prediction.
import { Table } from "../../src/table/table.ts";
import type { Ensemble } from "../../src/trees/ensemble.ts";
import { CATEGORICAL, getLeftCategories, MISSING_LEFT, type Tree, ZERO_IS_MISSING } from "../../src/trees/tree.ts";
import { createGenerator } from "../support/random.ts";

const EXTREME_VALUES = [Number.NaN, Number.NaN, 0, -0, 1e-36, Infinity, -Infinity, 1.7e308];
const CODED_VALUES = [3, 10, 11, 500];

/** Columns 0 to 2 are numbers, 3 is text, 4 holds coded categories and 5 raw codes. */
export function createRandomEnsemble(
  seed: number,
  { treeCount = 6, leafCount: maxLeafCount = 12, outputCount = 1, leafWidth = 1, levelCount = 9 } = {},
) {
  const { uniform, normal } = createGenerator(seed);
  const drawInteger = (count) => Math.floor(uniform() * count);
  const drawGridValue = () => Math.round(normal() * 300) / 300;
  const drawNumber = () => (uniform() < 0.15 ? EXTREME_VALUES[drawInteger(EXTREME_VALUES.length)] : drawGridValue());
  const levelNames = Array.from({ length: levelCount }, (_, code) => `level ${String(code).padStart(4, "0")}`);

  function createRandomTree(leafCount: number): Tree {
    const splitCount = leafCount - 1;
    const children = [new Int32Array(splitCount), new Int32Array(splitCount)];
    const openSlots = [[-1, 0]];
    const [categories, categoryStarts] = [[], [0]];
    const feature = new Int32Array(splitCount).map(() => drawInteger(8));
    const flags = feature.map((index) => drawInteger(2) | (index >= 3 && index <= 5 ? CATEGORICAL : 0));
    const threshold = Float64Array.from(feature, (index, split) => {
      const [parent, side] = openSlots.splice(drawInteger(openSlots.length), 1, [split, 0], [split, 1])[0];
      if (parent >= 0) children[side][parent] = split;
      if (index === 2) flags[split] |= ZERO_IS_MISSING;
      if (!(flags[split] & CATEGORICAL)) return uniform() < 0.03 ? Infinity : drawGridValue();
      for (let code = 0; code < (index === 4 ? 4 : levelCount); code++) if (uniform() < 0.5) categories.push(code);
      return categoryStarts.push(categories.length) - 2;
    });
    for (const [leaf, [parent, side]] of openSlots.entries()) if (parent >= 0) children[side][parent] = ~leaf;
    return {
      feature,
      threshold,
      flags,
      left: children[0],
      right: children[1],
      gain: threshold.map(uniform),
      categoryStarts: Int32Array.from(categoryStarts),
      categories: Int32Array.from(categories),
      leafValues: new Float64Array(leafCount * leafWidth).map(normal),
      leafCover: new Float64Array(leafCount).map(() => 1 + drawInteger(20)),
    };
  }

  const ensemble: Ensemble = {
    schema: { names: ["a", "b", "c", "text", "coded", "raw"], levels: [null, null, null, levelNames, null, null] },
    codedColumns: [{ column: 4, values: Float64Array.from(CODED_VALUES) }],
    statistics: [
      { column: 3, values: new Float64Array(levelCount).map(drawGridValue), missing: 0.1 },
      { column: 4, values: new Float64Array(4).map(drawGridValue), missing: Number.NaN },
    ],
    baseScores: new Float64Array(outputCount).map(normal),
    leafWidth,
    trees: Array.from({ length: treeCount }, (_, index) =>
      createRandomTree(index === 1 ? 1 : maxLeafCount - drawInteger(3)),
    ),
  };
  const createRecord = () => ({
    a: drawNumber(),
    b: drawNumber(),
    c: drawNumber(),
    text: [...levelNames, "unseen", null][drawInteger(levelCount + 2)],
    coded: [...CODED_VALUES, 7, null][drawInteger(6)],
    raw: uniform() < 0.2 ? [-1, 254, 255, 3e9, Number.NaN][drawInteger(5)] : drawInteger(levelCount),
  });
  const createRecords = (rowCount: number) => Array.from({ length: rowCount }, createRecord);
  return { ensemble, createRecords, createTable: (rowCount: number) => Table.fromRecords(createRecords(rowCount)) };
}

/** The child that a record takes at a split. */
export function findReferenceChild({ schema, statistics }: Ensemble, tree: Tree, split: number, record): number {
  const statistic = statistics[tree.feature[split] - schema.names.length];
  const column = statistic?.column ?? tree.feature[split];
  let value = record[schema.names[column]] ?? Number.NaN;
  if (column === 3 || column === 4) {
    const code = (column === 3 ? schema.levels[3] : CODED_VALUES).indexOf(value);
    if (statistic) value = code < 0 ? statistic.missing : statistic.values[code];
    else value = code < 0 ? Number.NaN : code;
  }
  const flags = tree.flags[split];
  let isLeft = flags & CATEGORICAL ? getLeftCategories(tree, split).includes(value) : value <= tree.threshold[split];
  if (Number.isNaN(value) || (flags & ZERO_IS_MISSING && Math.abs(value) < 1e-35)) isLeft = (flags & MISSING_LEFT) > 0;
  return isLeft ? tree.left[split] : tree.right[split];
}

/** One output's sum for a record. At a split on a column that is not `isKnown`, it averages the branches by cover. */
export function computeReferenceScore(
  ensemble: Ensemble,
  record,
  output: number,
  isKnown = (_column: number) => true,
): number {
  const { schema, statistics, baseScores, leafWidth } = ensemble;
  const computeCover = (tree, node) =>
    node < 0 ? tree.leafCover[~node] : computeCover(tree, tree.left[node]) + computeCover(tree, tree.right[node]);
  function computeNodeValue(tree: Tree, node: number): number {
    if (node < 0) return tree.leafValues[~node * leafWidth + (output % leafWidth)];
    const column = statistics[tree.feature[node] - schema.names.length]?.column ?? tree.feature[node];
    if (isKnown(column)) return computeNodeValue(tree, findReferenceChild(ensemble, tree, node, record));
    const [left, right] = [tree.left[node], tree.right[node]].map(
      (child) => computeCover(tree, child) * computeNodeValue(tree, child),
    );
    return (left + right) / computeCover(tree, node);
  }
  return ensemble.trees
    .filter((_, index) => leafWidth > 1 || index % baseScores.length === output)
    .reduce((sum, tree) => sum + computeNodeValue(tree, tree.left.length > 0 ? 0 : -1), baseScores[output]);
}
