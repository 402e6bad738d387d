// Robust covariances of a maximum-likelihood fit, through the sandwich estimator of its working least-squares problem.
import { ShrinkfitError } from "../../core/errors.ts";
import { DesignMatrix } from "../../design/design-matrix.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { type CenteredFit, getCenteredDesign, getRank } from "../inference/centered-fit.ts";
import { computeSandwich, type Sandwich, type SandwichOptions, type ScoredRows } from "../inference/sandwich.ts";

/** The working rows of a softmax take 12 bytes a value, on the host and again in kernel memory. */
const MAX_WORKING_ENTRIES = 1e8;

/**
 * The softmax as a sequence of binary choices: class k against the earlier classes, given that the row is in
 * no later one. That factors a row's Hessian as L Lᵀ, and gives one working row, L's column ⊗ x, per choice.
 * `probabilities` and `residuals` are weighted, and have a column for each class.
 */
function factorRowHessians(probabilities: Float64Array, residuals: Float64Array, classCount: number) {
  const rowCount = probabilities.length / classCount;
  const outputCount = classCount - 1;
  const getIndex = (row: number, choice: number): number => row * outputCount + choice - 1;
  const [weights, scores, totals] = Array.from({ length: 3 }, () => new Float64Array(rowCount * outputCount));
  for (let row = 0; row < rowCount; row++) {
    let [total, residualTotal] = [probabilities[row], residuals[row]];
    for (let choice = 1; choice < classCount; choice++) {
      const [probability, residual] = [probabilities[choice * rowCount + row], residuals[choice * rowCount + row]];
      totals[getIndex(row, choice)] = total;
      weights[getIndex(row, choice)] = (probability * total) / (probability + total);
      scores[getIndex(row, choice)] = (residual * total - probability * residualTotal) / (probability + total);
      total += probability;
      residualTotal += residual;
    }
  }
  /** The derivative of a choice's log-odds with respect to the score of `classIndex`, which is at most `choice`. */
  const getLoading = (row: number, choice: number, classIndex: number): number =>
    choice === classIndex ? 1 : -probabilities[classIndex * rowCount + row] / totals[getIndex(row, choice)];
  return { weights, scores, getIndex, getLoading };
}

/** The working rows of a softmax fit, with a column for each coefficient. The rows of one observation form a group. */
function expandSoftmaxRows(fit: CenteredFit, rows: Required<Omit<ScoredRows, "groups">> & ScoredRows): ScoredRows {
  const { design, groups } = rows;
  const { rowCount } = design;
  const classCount = rows.scores.length / rowCount;
  // Centering fills in the zeros of a column.
  const entriesPerChoice =
    design.entryCount +
    rowCount * (1 + (design.blocks.some(({ kind }) => kind === "sparse") ? fit.means.filter(Boolean).length : 0));
  const maxEntryCount = (entriesPerChoice * classCount * (classCount - 1)) / 2;
  if (maxEntryCount > MAX_WORKING_ENTRIES) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `Robust errors of ${classCount} classes on ${rowCount} rows require ${maxEntryCount} values; the limit is ${MAX_WORKING_ENTRIES}. Pass robust: false.`,
    );
  }
  const { weights, scores, getIndex, getLoading } = factorRowHessians(rows.weights, rows.scores, classCount);
  const { columns, shifts } = getCenteredDesign(fit, design.createColumnReaders());
  const columnStarts = [0];
  const [rowIndices, values] = [new Int32Array(maxEntryCount), new Float64Array(maxEntryCount)];
  let entryCount = 0;
  for (let classIndex = 1; classIndex < classCount; classIndex++) {
    for (const [coordinate, column] of columns.entries()) {
      const columnValues = column.subarray();
      for (let row = 0; row < rowCount; row++) {
        const value = (columnValues[row] ?? 0) - shifts[coordinate];
        for (let choice = classIndex; value !== 0 && choice < classCount; choice++) {
          rowIndices[entryCount] = getIndex(row, choice);
          values[entryCount++] = value * getLoading(row, choice, classIndex);
        }
      }
      columnStarts.push(entryCount);
    }
  }
  const matrix = SparseMatrix.fromCsc({
    rows: scores.length,
    columns: getRank(fit),
    columnStarts,
    rowIndices: rowIndices.subarray(0, entryCount),
    values: values.subarray(0, entryCount),
  });
  return {
    design: new DesignMatrix(scores.length, [{ kind: "sparse", matrix }]),
    weights,
    scores,
    groups: new Int32Array(scores.length).map((_, index) => {
      const row = Math.floor(index / (classCount - 1));
      return groups ? groups[row] : row;
    }),
  };
}

/** The sandwich estimate from each row's expected curvature (`weights`) and negative gradient (`scores`). */
export function computeLikelihoodSandwich(
  fit: CenteredFit,
  rows: Required<Omit<ScoredRows, "groups">> & ScoredRows,
  options: SandwichOptions,
): Pick<Sandwich, "robust" | "warnings"> {
  if ((fit.outputCount ?? 1) === 1) return computeSandwich(fit, rows, options);
  const { rowCount } = rows.design;
  const rank = getRank(fit);
  const { robust, warnings } = computeSandwich(
    { hasIntercept: false, kept: [...Array(rank).keys()], means: new Float64Array(rank), basis: fit.basis },
    expandSoftmaxRows(fit, rows),
    { ...options, rowCount },
  );
  if (rows.groups) return { robust, warnings };
  // With one group per row, only HC0 differs from the clustered estimate, which has a correction for the group count.
  const factor = options.kind === "HC0" ? Math.sqrt((rowCount - 1) / rowCount) : 1;
  return { robust: { ...robust, root: robust.root.map((value) => factor * value), groupCount: undefined }, warnings };
}
