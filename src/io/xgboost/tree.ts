import { CATEGORICAL, CategorySets, MISSING_LEFT, type Tree } from "../../trees/tree.ts";
import { createUnsupportedError, getPreviousDouble } from "../imported-model.ts";
import { type JsonField, SOURCE_LIBRARY } from "./json-field.ts";

/** Returns the largest double whose float32 rounding is below `condition`, which is XGBoost's test for going left. */
function toThreshold(condition: number): number {
  const bound = Math.fround(condition);
  if (!Number.isFinite(bound)) return Math.min(bound, Number.MAX_VALUE);
  const previousFloat32 = Float32Array.of(bound || -0);
  new Int32Array(previousFloat32.buffer)[0] += bound > 0 ? -1 : 1;
  const midpoint = (previousFloat32[0] + bound) / 2;
  return Math.fround(midpoint) < bound ? midpoint : getPreviousDouble(midpoint);
}

/** The codes that go right at each categorical node. */
function readCategorySets(tree: JsonField): Map<number, Int32Array> {
  const categoriesByNode = new Map<number, Int32Array>();
  if (tree.getField("categories_nodes").value === undefined) return categoriesByNode;
  const nodes = tree.getField("categories_nodes").readIntegers();
  const starts = tree.getField("categories_segments").readIntegers(nodes.length);
  const sizes = tree.getField("categories_sizes").readIntegers(nodes.length);
  const codes = tree.getField("categories").readIntegers();
  let end = 0;
  for (const [index, node] of nodes.entries()) {
    const isValidSegment = starts[index] === end && sizes[index] >= 0 && end + sizes[index] <= codes.length;
    tree.getField("categories_segments").assertValue(isValidSegment, "the start offsets of consecutive category sets");
    end += sizes[index];
    categoriesByNode.set(node, codes.subarray(starts[index], end));
  }
  return categoriesByNode;
}

/** Returns the nodes reachable from the root, in breadth-first order. Pruning leaves unreachable nodes in the file. */
function collectReachableNodes(tree: JsonField, children: readonly Int32Array[]) {
  const [splits, leaves]: number[][] = [[], []];
  const childIdByNode = new Map<number, number>();
  function visitNode(node: number): void {
    if (childIdByNode.has(node) || !(node >= 0 && node < children[0].length))
      tree.assertValue(false, "a tree, with no cycle and no missing node");
    childIdByNode.set(node, children[0][node] === -1 ? ~(leaves.push(node) - 1) : splits.push(node) - 1);
  }
  visitNode(0);
  for (const node of splits) for (const childIndices of children) visitNode(childIndices[node]);
  return { splits, leaves, childIdByNode };
}

/** Reads one tree, with its leaves multiplied by `weight`. */
export function readTree(tree: JsonField, weight: number): Tree {
  if (tree.getField("tree_param").getField("size_leaf_vector").readParameter(1) > 1) {
    throw createUnsupportedError(SOURCE_LIBRARY, "vector leaves", 'Train it with multi_strategy="one_output_per_tree"');
  }
  const leftChildren = tree.getField("left_children").readIntegers();
  const rightChildren = tree.getField("right_children").readIntegers(leftChildren.length);
  const [features, defaultLeft] = ["split_indices", "default_left"].map((name) =>
    tree.getField(name).readIntegers(leftChildren.length),
  );
  const [conditions, gains, covers] = ["split_conditions", "loss_changes", "sum_hessian"].map((name) =>
    tree.getField(name).readNumbers(leftChildren.length),
  );
  const categoriesByNode = readCategorySets(tree);
  const splitTypes = tree.getField("split_type");
  const areTypesValid =
    splitTypes.value === undefined ||
    splitTypes.readIntegers(leftChildren.length).every((type, node) => type === Number(categoriesByNode.has(node)));
  splitTypes.assertValue(areTypesValid, "0 for each numeric split and 1 for each with categories");
  const { splits, leaves, childIdByNode } = collectReachableNodes(tree, [leftChildren, rightChildren]);
  const categorySets = new CategorySets();
  const threshold = Float64Array.from(splits, (node) => {
    const categoryCodes = categoriesByNode.get(node);
    return categoryCodes ? categorySets.add(categoryCodes) : toThreshold(conditions[node]);
  });
  // shrinkfit routes listed categories left and XGBoost routes them right, so a categorical split swaps its children.
  return {
    feature: Int32Array.from(splits, (node) => features[node]),
    threshold,
    flags: Int32Array.from(
      splits,
      (node) =>
        (categoriesByNode.has(node) ? CATEGORICAL : 0) |
        (categoriesByNode.has(node) === !defaultLeft[node] ? MISSING_LEFT : 0),
    ),
    left: Int32Array.from(
      splits,
      (node) => childIdByNode.get((categoriesByNode.has(node) ? rightChildren : leftChildren)[node]) as number,
    ),
    right: Int32Array.from(
      splits,
      (node) => childIdByNode.get((categoriesByNode.has(node) ? leftChildren : rightChildren)[node]) as number,
    ),
    gain: Float64Array.from(splits, (node) => gains[node]),
    ...categorySets.build(),
    leafValues: Float64Array.from(leaves, (node) => weight * Math.fround(conditions[node])),
    leafCover: Float64Array.from(leaves, (node) => covers[node]),
  };
}
