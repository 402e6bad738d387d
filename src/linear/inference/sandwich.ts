// Robust and clustered covariances: H⁻¹ M H⁻¹, where the middle ("meat") matrix M sums outer products of scores.

import { ShrinkfitError } from "../../core/errors.ts";
import { createEnumRule, type OptionRule, withForeignNames } from "../../core/options.ts";
import { computeCholeskyFactor } from "../../linalg/dense/cholesky.ts";
import { findMaxMagnitudeEntry } from "../../linalg/dense/eigen.ts";
import { computeInnerProducts, multiplyDense, transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { scaleInPlace } from "../../linalg/panels.ts";
import { reduceColumns } from "../../linalg/qr/reduce.ts";
import { openWorkspace, type Workspace } from "../../runtime/workspace.ts";
import {
  type CenteredFit,
  getRank,
  type RobustCovariance,
  type RobustKind,
  toCoordinateMatrix,
} from "./centered-fit.ts";
import { computeClusterMeat } from "./clusters.ts";
import { computeLeverage } from "./leverage.ts";
import {
  expandToSlots,
  type LoadedFit,
  loadConditionedFit,
  loadWhitenedFit,
  type WeightedDesign,
} from "./loaded-fit.ts";
import { SINGLE_GROUP_WARNING } from "./terms.ts";

/** The option of every model with `terms`. */
export interface RobustOptions {
  /**
   * Heteroscedasticity-robust standard errors; true means "HC3". With `groups` they are clustered, and the default is
   * "HC3", the cluster jackknife. Otherwise the default is false.
   */
  readonly robust?: boolean | RobustKind;
}

/** The rows of a fit whose estimating equations are Σ score × row = 0. */
export interface ScoredRows extends WeightedDesign {
  /** For least squares, weight × residual. */
  readonly scores: Float64Array;
  readonly groups?: Int32Array;
}

/** Options of {@link computeSandwich}. */
export interface SandwichOptions {
  readonly kind: RobustKind;
  readonly threads?: number;
  /** n and k of HC1's correction. Default: the design's row count, and the rank. */
  readonly rowCount?: number;
  readonly parameterCount?: number;
}

/** The result of {@link computeSandwich}. */
export interface Sandwich {
  readonly robust: RobustCovariance;
  /** Its cross-product is M in the orthonormal coordinates of the fit's basis. */
  readonly meatFactor: Matrix;
  readonly warnings: readonly string[];
}

type Meat = Pick<Sandwich, "meatFactor" | "warnings"> & Pick<RobustCovariance, "groupCount" | "undefinedDirection">;

/** Each thread of the jackknife may factor a columns × columns matrix. This limits them to about 512 MiB in all. */
const MAX_SCRATCH_CELLS = 2 ** 26;

/** The rule of {@link RobustOptions.robust}. */
export function createRobustRule(): OptionRule {
  return withForeignNames(createEnumRule(true, false, "HC0", "HC1", "HC2", "HC3"), "cov_type", "vcov");
}

/** The kind of robust standard errors that the options request, if any. */
export function resolveRobustKind(
  functionName: string,
  { groups, robust = groups !== undefined }: RobustOptions & { readonly groups?: unknown },
): RobustKind | undefined {
  if (robust !== "HC2" || groups === undefined) return robust === true ? "HC3" : robust || undefined;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${functionName}: with groups, robust must be "HC0", "HC1" or "HC3" (the cluster jackknife); got "HC2".`,
  );
}

/** A workspace for passes over `design` that cost the square of each row's nonzero count. */
export function openRowWorkspace({ design }: WeightedDesign, threads?: number): Workspace {
  const maxThreadCount = Math.ceil(MAX_SCRATCH_CELLS / (design.columnCount + 1) ** 2);
  if (maxThreadCount < (threads ?? navigator.hardwareConcurrency)) return openWorkspace({ threads: maxThreadCount });
  return openWorkspace({ threads, operationCount: (10 * design.entryCount ** 2) / design.rowCount });
}

/** A square matrix whose cross-product equals that of the centered design under `weights`, by QR. */
function computeReweightedFactor(fit: CenteredFit, { design }: ScoredRows, weights: Float64Array, threads: number) {
  const result = Matrix.zeros(getRank(fit), getRank(fit));
  const interceptOffset = Number(fit.hasIntercept);
  const sqrtWeightSum = Math.sqrt(weights.reduce((sum, weight) => sum + weight, 0));
  if (fit.hasIntercept) result.data[0] = sqrtWeightSum;
  if (sqrtWeightSum === 0 || fit.kept.length === 0) return result;
  const readers = design.createColumnReaders();
  const columns = fit.kept.map((column) => readers[column]);
  const { factor, norms, means } = reduceColumns(columns, { weights, isCentered: fit.hasIntercept, threads });
  for (const [pivotIndex, column] of fit.kept.entries()) {
    const resultColumn = result.column(interceptOffset + pivotIndex);
    resultColumn[0] = sqrtWeightSum * (means[pivotIndex] - fit.means[column]);
    resultColumn.set(
      factor.column(pivotIndex).map((value) => value * norms[pivotIndex]),
      interceptOffset,
    );
  }
  return result;
}

function computeLoadedMeatFactor({ loadedDesign, columns, whitening }: LoadedFit, squaredScores: Float64Array): Matrix {
  const { workspace, paddedRowCount } = loadedDesign;
  const weights = workspace.allocateFloat64(paddedRowCount);
  weights.set(squaredScores);
  const meat = expandToSlots(loadedDesign, loadedDesign.computeGram(weights), columns);
  const halfProduct = multiplyDense(meat, whitening, workspace.threadCount);
  return computeCholeskyFactor(computeInnerProducts(whitening, halfProduct, workspace.threadCount), 1e-14);
}

function computeRowMeat(workspace: Workspace, fit: CenteredFit, rows: ScoredRows, kind: RobustKind): Meat {
  const { threadCount: threads } = workspace;
  const loadedFit = rows.design.isDense ? undefined : loadConditionedFit(workspace, fit, rows);
  const { complements, undefinedDirection } = computeLeverage(fit, rows, { loadedFit, threads });
  const exponent = kind === "HC3" ? 2 : Number(kind === "HC2");
  const squaredScores = new Float64Array(complements.length);
  let exactRowCount = 0;
  for (let row = 0; row < complements.length; row++) {
    const complement = complements[row];
    const divisor = exponent === 2 ? complement * complement : exponent === 1 ? complement : 1;
    if (complement === 0) exactRowCount++;
    else squaredScores[row] = (rows.scores[row] * rows.scores[row]) / divisor;
  }
  const meatFactor = loadedFit
    ? computeLoadedMeatFactor(loadedFit, squaredScores)
    : multiplyDense(
        computeReweightedFactor(fit, rows, squaredScores, threads),
        toCoordinateMatrix(fit, fit.basis),
        threads,
      );
  if (exactRowCount === 0) return { meatFactor, warnings: [] };
  const consequence = exponent > 0 ? "are undefined" : 'omit those rows\' variance; "HC3" marks them as undefined';
  const warning =
    `${exactRowCount} rows have leverage 1, as the only row of a level does. ` +
    `The ${kind} standard errors of the terms that they determine ${consequence}.`;
  return { meatFactor, undefinedDirection: exponent > 0 ? undefinedDirection : undefined, warnings: [warning] };
}

function computeGroupMeat(
  workspace: Workspace,
  fit: CenteredFit,
  rows: ScoredRows,
  groups: Int32Array,
  kind: RobustKind,
): Meat {
  const loadedFit = loadConditionedFit(workspace, fit, rows) ?? loadWhitenedFit(workspace, fit, rows);
  const { factor, groupCount, undefinedDirection } = computeClusterMeat(loadedFit, rows.scores, groups, kind === "HC3");
  if (groupCount === 1) {
    factor.data.fill(Number.NaN);
    return { meatFactor: factor, groupCount, warnings: [SINGLE_GROUP_WARNING] };
  }
  if (kind !== "HC3") scaleInPlace(factor.data, Math.sqrt(groupCount / (groupCount - 1)));
  if (!undefinedDirection) return { meatFactor: factor, groupCount, warnings: [] };
  const direction = Matrix.fromColumnMajor(undefinedDirection, undefinedDirection.length, 1);
  return {
    meatFactor: factor,
    groupCount,
    undefinedDirection: multiplyDense(toCoordinateMatrix(fit, fit.basis), direction).data,
    warnings: [
      "Some terms are determined by a single group or row, as a level that occurs in no other is. " +
        "Their jackknife standard errors are undefined.",
    ],
  };
}

/** The robust covariance of a fit with one output, clustered if `rows` has groups. It equals R's `vcovHC` or `vcovCL`. */
export function computeSandwich(fit: CenteredFit, rows: ScoredRows, options: SandwichOptions): Sandwich {
  const rank = getRank(fit);
  const { kind, rowCount = rows.design.rowCount, parameterCount = rank } = options;
  using workspace = openRowWorkspace(rows, options.threads);
  // Scores of order 1 keep their squares, and the products of those, within the float64 range.
  const scale = Math.abs(findMaxMagnitudeEntry(rows.scores)) || 1;
  const scaledRows = { ...rows, scores: rows.scores.slice() };
  scaleInPlace(scaledRows.scores, 1 / scale);
  const { meatFactor, warnings, ...fields } = rows.groups
    ? computeGroupMeat(workspace, fit, scaledRows, rows.groups, kind)
    : computeRowMeat(workspace, fit, scaledRows, kind);
  const correction = kind === "HC1" ? (rows.groups ? rowCount - 1 : rowCount) / (rowCount - parameterCount) : 1;
  scaleInPlace(meatFactor.data, scale * Math.sqrt(correction));
  const root = new Float64Array(rank * rank);
  root.set(multiplyDense(toCoordinateMatrix(fit, fit.basis), transposeDense(meatFactor), workspace.threadCount).data);
  return { robust: { kind, root, ...fields }, meatFactor, warnings };
}
