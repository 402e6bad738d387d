import { formatNumber, type Report, truncateTable, withDisplay } from "../../core/display.ts";
import { ShrinkfitError } from "../../core/errors.ts";
import {
  checkOptions,
  createIntegerRule,
  createNumberRule,
  deferredRule,
  withForeignNames,
} from "../../core/options.ts";
import { computeCholeskyFactor } from "../../linalg/dense/cholesky.ts";
import { decomposeSymmetric } from "../../linalg/dense/eigen.ts";
import { computeInnerProducts, transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, getColumns } from "../../linalg/panels.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import { estimateColumnError, solveReduced } from "../../linalg/qr/solve.ts";
import type { CommonOptions } from "../../model/types.ts";
import type { Moments } from "../../stats/moments.ts";
import type { Input } from "../../table/input.ts";
import { type ColumnRange, getColumnRanges } from "../column-ranges.ts";
import { readPredictors, reduceSample } from "../sample.ts";

/** Options of {@link vif} and {@link conditionNumber}. */
export type CollinearityOptions = Pick<CommonOptions, "weights" | "threads">;

/** Options of {@link eliminateByVif}. */
export interface EliminationOptions extends CollinearityOptions {
  /** The largest VIF that may remain. Default 5. */
  readonly threshold?: number;
}

/** One round of {@link eliminateByVif}. */
export interface EliminationRound {
  /** The columns remaining at the start of the round. */
  readonly names: readonly string[];
  readonly vif: Float64Array;
  /** `null` in the last round. */
  readonly dropped: string | null;
}

/** The result of {@link eliminateByVif}. */
export interface Elimination {
  /** The names of the columns that remain, for `table.select`. */
  readonly kept: readonly string[];
  /** Their column indices in x. */
  readonly columns: readonly number[];
  /** In order of elimination. */
  readonly dropped: readonly string[];
  readonly rounds: readonly EliminationRound[];
}

/** Each round is cubic in the remaining column count. */
const MAX_ELIMINATION_COLUMNS = 1000;

const createOptionRules = () => ({ weights: deferredRule, threads: createIntegerRule(1, 1024) });

function getRangeIndices({ start, end }: ColumnRange): number[] {
  return Array.from({ length: end - start }, (_, offset) => start + offset);
}

/** The geometric mean of the Gram matrix eigenvalues of `columnCount` adjacent columns. */
function computeGeometricMeanEigenvalue(matrix: Matrix, startColumn: number, columnCount: number): number {
  const data = matrix.data.subarray(startColumn * matrix.rows, (startColumn + columnCount) * matrix.rows);
  if (columnCount === 1) return computeSumOfSquares(data);
  const block = Matrix.fromColumnMajor(data, matrix.rows, columnCount);
  const pivots = getColumns(computeCholeskyFactor(computeInnerProducts(block, block), 0)).map(
    (column, index) => column[index],
  );
  return Math.exp((2 * pivots.reduce((sum, pivot) => sum + Math.log(pivot), 0)) / columnCount);
}

/** The VIF of each column range, given the other `ranges`. */
function computeVifs(reduction: Reduction, ranges: readonly ColumnRange[]): Float64Array {
  const columnIndices = ranges.flatMap(getRangeIndices);
  const { pivotColumns, inverse } = solveReduced(reduction, columnIndices, []);
  // A column's dual basis vector is orthogonal to all other columns, and its squared norm is the column's VIF.
  const dualBasis = transposeDense(inverse);
  const pivotIndexByColumn = new Map(pivotColumns.map((column, pivotIndex) => [column, pivotIndex]));
  const aliasedColumns = columnIndices.filter((column) => !pivotIndexByColumn.has(column));
  const aliasCoefficients =
    aliasedColumns.length > 0 ? getColumns(solveReduced(reduction, pivotColumns, aliasedColumns).slopes) : [];
  const roundingErrors = pivotColumns.map((column) => estimateColumnError(reduction, column));
  const tolerances = aliasCoefficients.map((slopes, index) =>
    slopes.reduce(
      (sum, slope, row) => sum + Math.abs(slope) * roundingErrors[row],
      estimateColumnError(reduction, aliasedColumns[index]),
    ),
  );

  /** Whether the column is aliased, or has a nonzero coefficient in an aliased column's linear dependence. */
  function isLinearlyDependent(column: number): boolean {
    const pivotIndex = pivotIndexByColumn.get(column);
    if (pivotIndex === undefined) return true;
    const dualNorm = Math.sqrt(computeGeometricMeanEigenvalue(dualBasis, pivotIndex, 1));
    return aliasCoefficients.some((slopes, index) => Math.abs(slopes[pivotIndex]) > tolerances[index] * dualNorm);
  }

  return Float64Array.from(ranges, (range) => {
    const columnCount = range.end - range.start;
    if (columnCount === 0 || getRangeIndices(range).some(isLinearlyDependent)) return Infinity;
    return (
      computeGeometricMeanEigenvalue(reduction.factor, range.start, columnCount) *
      computeGeometricMeanEigenvalue(dualBasis, pivotIndexByColumn.get(range.start) as number, columnCount)
    );
  });
}

/**
 * The variance inflation factor of each column of x: Infinity for one that is constant or a combination of others.
 * A text column with k indicators gets the k-th root of its generalized VIF, which is on the same scale.
 */
export function vif(x: Input | Moments, options?: CollinearityOptions): Float64Array {
  const checkedOptions = checkOptions("vif", options, createOptionRules());
  const sample = readPredictors("vif", x, checkedOptions);
  const vifs = computeVifs(reduceSample(sample, checkedOptions.threads), getColumnRanges(sample.schema, sample.coding));
  const { names } = sample.schema;
  return withDisplay(vifs, () => ({
    title: "Variance inflation factors",
    parts: truncateTable({ header: ["column", "VIF"], rows: names.map((name, index) => [name, vifs[index]]) }),
  }));
}

/** The largest over the smallest eigenvalue of the design's correlation matrix; Infinity where that is singular. */
export function conditionNumber(x: Input | Moments, options?: CollinearityOptions): number {
  const { threads, weights } = checkOptions("conditionNumber", options, createOptionRules());
  const sample = readPredictors("conditionNumber", x, { weights });
  const columnIndices = [...sample.names.keys()];
  const {
    pivotColumns,
    upperFactor: triangle,
    inverse,
  } = solveReduced(reduceSample(sample, threads), columnIndices, []);
  if (pivotColumns.length < Math.max(1, columnIndices.length)) return Infinity;
  // The smallest eigenvalue is more accurate as the reciprocal of the inverse's largest.
  const gramMatrices = [triangle, inverse].map((matrix) => computeInnerProducts(matrix, matrix, threads));
  const [gramEigen, inverseGramEigen] = decomposeSymmetric(gramMatrices, { maxVectorCount: 0, threads });
  return gramEigen.values[0] * inverseGramEigen.values[0];
}

function createEliminationReport({ kept: retainedNames, rounds }: Elimination): Report {
  const roundRows = rounds
    .slice(0, -1)
    .map(({ names, vif, dropped: droppedName }, index) => [
      index + 1,
      droppedName,
      vif[names.indexOf(droppedName as string)],
    ]);
  const finalVifs = rounds[rounds.length - 1].vif;
  return {
    title: `Elimination by VIF: ${roundRows.length} columns dropped, ${retainedNames.length} kept, the largest VIF now ${formatNumber(Math.max(1, ...finalVifs))}`,
    parts: [
      ...(roundRows.length > 0 ? truncateTable({ header: ["round", "dropped", "VIF"], rows: roundRows }) : []),
      ...truncateTable({ header: ["kept", "VIF"], rows: retainedNames.map((name, index) => [name, finalVifs[index]]) }),
    ],
  };
}

/** Repeatedly drops the column with the largest VIF (the last one on a tie) until none exceeds `threshold`. */
export function eliminateByVif(x: Input | Moments, options?: EliminationOptions): Elimination {
  const {
    threshold = 5,
    threads,
    weights,
  } = checkOptions("eliminateByVif", options, {
    ...createOptionRules(),
    threshold: withForeignNames(createNumberRule({ min: 1 }), "max", "maxVif", "limit"),
  });
  const sample = readPredictors("eliminateByVif", x, { weights });
  if (sample.names.length > MAX_ELIMINATION_COLUMNS) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `eliminateByVif: x must have at most ${MAX_ELIMINATION_COLUMNS} columns; got ${sample.names.length}. Apply dropCorrelated first.`,
    );
  }
  const reduction = reduceSample(sample, threads);
  const ranges = getColumnRanges(sample.schema, sample.coding);
  const columnIndices = [...ranges.keys()];
  const rounds: EliminationRound[] = [];
  for (;;) {
    const names = columnIndices.map((column) => ranges[column].name);
    const vifs = computeVifs(
      reduction,
      columnIndices.map((column) => ranges[column]),
    );
    // The tolerance keeps rounding error from breaking ties, such as between the last two columns.
    const tieThreshold = Math.max(...vifs) * (1 - 1e-9);
    const maxVifIndex = tieThreshold > threshold ? vifs.findLastIndex((value) => value >= tieThreshold) : -1;
    rounds.push({ names, vif: vifs, dropped: names[maxVifIndex] ?? null });
    if (maxVifIndex < 0) {
      const droppedNames = rounds.flatMap((round) => round.dropped ?? []);
      return withDisplay<Elimination>(
        { kept: names, columns: columnIndices, dropped: droppedNames, rounds },
        createEliminationReport,
      );
    }
    columnIndices.splice(maxVifIndex, 1);
  }
}
