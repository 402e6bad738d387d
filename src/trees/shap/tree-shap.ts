// TreeSHAP: exact Shapley values of the game in which an absent column follows both branches in proportion to cover.
//
// On the path to a leaf, let z be the product of a column's cover fractions, and o be 1 if the row takes all of that
// column's branches. The leaf gives column i its value times (oᵢ − zᵢ) ∫ Π (zⱼ (1 − t) + oⱼ t) dt, over the other
// columns j and t from 0 to 1. Gauss-Legendre quadrature integrates that polynomial exactly, with one top-down and one
// bottom-up pass per point for all leaves. A row costs O(leaves × depth); the usual recursion costs O(leaves × depth²).
import { formatValue, formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { Matrix } from "../../linalg/matrix.ts";
import type { Label } from "../../model/types.ts";
import type { Struct } from "../../runtime/kernel-types.ts";
import { openWorkspace, type Workspace } from "../../runtime/workspace.ts";
import type { Features, Input } from "../../table/input.ts";
import { matchSchema } from "../../table/schema.ts";
import { type Ensemble, getFeatureColumn, getFeatureCross } from "../ensemble.ts";
import { PANEL_VALUE_COUNT } from "../predict/batch.ts";
import { PanelReader } from "../predict/feature-slots.ts";
import { ExplainJob, kernel } from "../predict/kernel.generated.ts";
import { getPackedTrees } from "../predict/packed.ts";
import { computeSubtreeSums, type Tree } from "../tree.ts";

/** 2 GiB. */
const MAX_OUTPUT_ELEMENTS = 2 ** 28;
/** The row count of one kernel task. */
const ROWS_PER_BLOCK = 32;

/** Points on (0, 1) and weights that integrate polynomials of a degree below `2 * count` exactly. */
function computeGaussLegendreRule(pointCount: number): { points: Float64Array; weights: Float64Array } {
  const points = new Float64Array(pointCount);
  const weights = new Float64Array(pointCount);
  for (let index = 0; index < pointCount; index++) {
    let root = Math.cos((Math.PI * (index + 0.75)) / (pointCount + 0.5));
    let derivative = 1;
    for (let newtonStep = 0; newtonStep < 6; newtonStep++) {
      let value = 1;
      let previousValue = 0;
      for (let degree = 1; degree <= pointCount; degree++) {
        const nextValue = ((2 * degree - 1) * root * value - (degree - 1) * previousValue) / degree;
        previousValue = value;
        value = nextValue;
      }
      derivative = (pointCount * (root * value - previousValue)) / (root * root - 1);
      root -= value / derivative;
    }
    points[index] = (1 + root) / 2;
    weights[index] = 1 / ((1 - root * root) * derivative * derivative);
  }
  return { points, weights };
}

/** A tree indexed by branch: `2 * split + 1` is the left branch, `2 * split + 2` the right. Branch 0 enters the root. */
interface BranchTable {
  /** For each split: its incoming branch, and the nearest ancestor branch on the same column, or 0. */
  readonly incomingBranches: Int32Array;
  readonly previousColumnBranches: Int32Array;
  /** Each branch's fraction of its split's cover, and z: the product of its column's fractions along the path. */
  readonly coverFractions: Float64Array;
  readonly columnCoverFractions: Float64Array;
  /** The value of the leaf that each branch leads to, or 1. */
  readonly branchValues: Float64Array;
  /** The maximum number of distinct columns on a root-to-leaf path. */
  readonly degree: number;
  /** The tree's value when every column is absent. */
  readonly mean: number;
}

function toBranches(ensemble: Ensemble, tree: Tree, leafValueIndex: number): BranchTable {
  const splitCount = tree.left.length;
  const splitCover = computeSubtreeSums(tree, tree.leafCover);
  // A cross is a player of its own, whose value is divided equally between its two columns.
  const splitColumns = tree.feature.map((feature) =>
    getFeatureCross(ensemble, feature) ? feature : getFeatureColumn(ensemble, feature),
  );
  const [incomingBranches, previousColumnBranches, degrees] = Array.from(
    { length: 3 },
    () => new Int32Array(splitCount),
  );
  const [coverFractions, columnCoverFractions, pathProbabilities, branchValues] = Array.from({ length: 4 }, () =>
    new Float64Array(2 * splitCount + 1).fill(1),
  );
  let [degree, mean] = [0, splitCount > 0 ? 0 : tree.leafValues[leafValueIndex]];
  for (let split = 0; split < splitCount; split++) {
    let ancestorBranch = incomingBranches[split];
    while (ancestorBranch > 0 && splitColumns[(ancestorBranch - 1) >> 1] !== splitColumns[split])
      ancestorBranch = incomingBranches[(ancestorBranch - 1) >> 1];
    previousColumnBranches[split] = ancestorBranch;
    degrees[split] += Number(ancestorBranch === 0);
    degree = Math.max(degree, degrees[split]);
    for (let branch = 2 * split + 1; branch <= 2 * split + 2; branch++) {
      const child = branch & 1 ? tree.left[split] : tree.right[split];
      const cover = child < 0 ? tree.leafCover[~child] : splitCover[child];
      coverFractions[branch] = splitCover[split] > 0 ? cover / splitCover[split] : 0.5;
      columnCoverFractions[branch] = coverFractions[branch] * columnCoverFractions[ancestorBranch];
      pathProbabilities[branch] = coverFractions[branch] * pathProbabilities[incomingBranches[split]];
      if (child < 0) {
        branchValues[branch] = tree.leafValues[~child * ensemble.leafWidth + leafValueIndex];
        mean += pathProbabilities[branch] * branchValues[branch];
      } else {
        incomingBranches[child] = branch;
        degrees[child] = degrees[split];
      }
    }
  }
  return { incomingBranches, previousColumnBranches, coverFractions, columnCoverFractions, branchValues, degree, mean };
}

/** Adds one tree's contributions to the job's totals, and returns the tree's mean. */
function explainTree(workspace: Workspace, job: Struct<ExplainJob>, branches: BranchTable): number {
  const { points, weights } = computeGaussLegendreRule(Math.ceil(branches.degree / 2));
  const scratchLength = workspace.threadCount * branches.coverFractions.length * ROWS_PER_BLOCK;
  job.set({
    splitCount: branches.incomingBranches.length,
    incomingBranches: workspace.allocateInt32(branches.incomingBranches),
    ancestorBranches: workspace.allocateInt32(branches.previousColumnBranches),
    coverFractions: workspace.allocateFloat64(branches.coverFractions),
    columnCoverFractions: workspace.allocateFloat64(branches.columnCoverFractions),
    branchValues: workspace.allocateFloat64(branches.branchValues),
    pointCount: points.length,
    points: workspace.allocateFloat64(points),
    weights: workspace.allocateFloat64(weights),
    isTaken: workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, scratchLength),
    products: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, scratchLength),
  });
  workspace.runParallel(
    workspace.loadKernel(kernel).explainBlock,
    job,
    Math.ceil(job.get("rowCount") / ROWS_PER_BLOCK),
  );
  return branches.mean;
}

function explainRows(workspace: Workspace, ensemble: Ensemble, features: Features, output: number): Matrix {
  const { schema, trees, baseScores, leafWidth } = ensemble;
  const packedEnsemble = getPackedTrees(ensemble);
  const { slots, roots } = packedEnsemble;
  const rowsPerPanel = Math.min(
    features.rows,
    Math.max(2 * ROWS_PER_BLOCK, Math.floor(PANEL_VALUE_COUNT / slots.length)),
  );
  const stride = rowsPerPanel + 8;
  const [values, totals] = [0, 1].map(() =>
    workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, stride * slots.length),
  );
  const words = workspace.allocateInt32(packedEnsemble.words);
  const job = workspace.createStruct(ExplainJob, {
    categoryBitsets: workspace.allocateInt32(packedEnsemble.categoryBitsets),
    stride,
    values,
    totals,
  });
  const reader = new PanelReader(packedEnsemble, features);
  const result = Matrix.zeros(features.rows, schema.names.length + 1);
  for (let startRow = 0; startRow < features.rows; startRow += rowsPerPanel) {
    const rowCount = Math.min(rowsPerPanel, features.rows - startRow);
    reader.readRows({ values, stride }, rowCount);
    totals.fill(0);
    let expectedScore = baseScores[output];
    for (const [index, tree] of trees.entries()) {
      if (leafWidth === 1 && index % baseScores.length !== output) continue;
      job.set({ rowCount, words: words.subarray(Math.max(0, roots[index])) });
      expectedScore += workspace.withScope(() =>
        explainTree(workspace, job, toBranches(ensemble, tree, output % leafWidth)),
      );
    }
    for (const [slot, { column, cross }] of slots.entries()) {
      const columns = cross ? [column, slots[cross.secondSlot].column] : [column];
      const share = 1 / columns.length;
      for (const target of columns.map((index) => result.column(index)))
        for (let row = 0; row < rowCount; row++) target[startRow + row] += share * totals[row + slot * stride];
    }
    result.column(schema.names.length).fill(expectedScore, startRow, startRow + rowCount);
  }
  return result;
}

/** Each column's contribution to one output's sum, as rows × (columns + 1). The last column is the expected sum. */
export function computeContributions(ensemble: Ensemble, x: Input, output: number): Matrix {
  const features = matchSchema(ensemble.schema, x);
  const [rowCount, columnCount] = [features.rows, ensemble.schema.names.length];
  if (rowCount * (columnCount + 1) > MAX_OUTPUT_ELEMENTS) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `contributions for ${rowCount} rows × ${columnCount} columns exceed the 2 GiB limit. Pass x in smaller batches.`,
    );
  }
  const operationCount = 10 * rowCount * getPackedTrees(ensemble).words.length;
  using workspace = openWorkspace({ operationCount });
  return explainRows(workspace, ensemble, features, output).withColumnNames([...ensemble.schema.names, "(expected)"]);
}

/** Contributions to one class. A single output scores the second of two classes; the first is `scoreTotal` minus it. */
export function computeClassContributions(
  ensemble: Ensemble,
  x: Input,
  classIndex: number,
  scoreTotal: number,
): Matrix {
  if (ensemble.baseScores.length > 1) return computeContributions(ensemble, x, classIndex);
  const result = computeContributions(ensemble, x, 0);
  const { data, rows: rowCount } = result;
  if (classIndex === 0)
    for (let index = 0; index < data.length; index++)
      data[index] = (index < data.length - rowCount ? 0 : scoreTotal) - data[index];
  return result;
}

/** Returns the index of the class to explain: `label`, or by default the second of two classes. */
export function getExplainedClassIndex(classes: readonly Label[], label: Label | undefined): number {
  const classIndex = label === undefined && classes.length === 2 ? 1 : classes.indexOf(label as Label);
  if (classIndex >= 0) return classIndex;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `contributions(x, label): label must be one of the classes ${formatValueList(classes)}; got ${formatValue(label)}.`,
  );
}
