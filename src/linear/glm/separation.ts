// Under complete or quasi-complete separation, the likelihood increases monotonically along some directions.
import { computeInnerProducts, multiplyDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, dot, getColumns } from "../../linalg/panels.ts";
import { addScaledVector, minimizeByNewton, restrictToSubspace } from "../../optimize/newton.ts";
import { runFit } from "../../runtime/fit-runner.ts";
import { solveLeastSquares, toColumnMatrix } from "./flat-directions.ts";
import type { Likelihood } from "./likelihood.ts";
import { type Parameterization, toShiftedCoefficients } from "./parameterization.ts";

/** The regularized estimate that replaces the nonexistent MLE. */
export interface Separation {
  readonly parameters: Float64Array;
  /** For each output, 1 for the intercept and for each of the design's columns whose estimate is infinite or arbitrary. */
  readonly isUndetermined: Matrix;
  /** The design columns that are undetermined for any output, by descending effect size. */
  readonly columns: readonly number[];
}

/** A relatively smaller component of a direction is rounding error. */
const RELATIVE_DIRECTION_TOLERANCE = 1e-6;
/** The prior's standard deviations: of the log-odds change over a column's scale, and of the log-odds at the means. */
const [SLOPE_PRIOR_SD, INTERCEPT_PRIOR_SD] = [2.5, 10];

/** Each column's scale: the range of a binary column, and about two standard deviations of a symmetric one. */
function computeColumnScales({ design, reduction, pivotColumns }: Parameterization): Float64Array {
  const { weight, means, norms } = reduction;
  const readers = design.createColumnReaders();
  const columnScales = new Float64Array(means.length);
  for (const column of pivotColumns) {
    const values = readers[column].subarray();
    let [least, maximum] = [Infinity, -Infinity];
    for (let row = 0; row < values.length; row++)
      [least, maximum] = [Math.min(least, values[row]), Math.max(maximum, values[row])];
    const standardDeviation = norms[column] / Math.sqrt(weight);
    const maxStandardDeviation = Math.sqrt(means[column] - least) * Math.sqrt(maximum - means[column]);
    columnScales[column] =
      (maximum - least || Math.abs(maximum)) *
      (maxStandardDeviation > standardDeviation ? standardDeviation / maxStandardDeviation : 1);
  }
  return columnScales;
}

/** Maps to units in which the prior is standard normal. Effects are centered across classes, for class symmetry. */
function toPriorUnits(
  parameterization: Parameterization,
  columnScales: Float64Array,
  parameters: Matrix,
  priorStrength: number,
): Matrix {
  const { shifts, reduction, loadedDesign } = parameterization;
  const outputCount = parameters.rows / loadedDesign.columnCount;
  const termCount = columnScales.length + 1;
  const coefficients = toShiftedCoefficients(parameterization, parameters.data);
  const shiftedMeans = addScaledVector(reduction.means, -1, shifts);
  const standardizedEffects = Matrix.zeros(termCount * (outputCount + 1), parameters.columns);
  for (const [index, effects] of getColumns(standardizedEffects).entries()) {
    for (let output = 0; output < outputCount; output++) {
      const outputCoefficients = coefficients.column(index * outputCount + output);
      const interceptIndex = (output + 1) * termCount;
      effects[interceptIndex] =
        (outputCoefficients[0] + dot(shiftedMeans, outputCoefficients.subarray(1))) / INTERCEPT_PRIOR_SD;
      for (let term = 1; term < termCount; term++)
        effects[interceptIndex + term] = (outputCoefficients[term] * columnScales[term - 1]) / SLOPE_PRIOR_SD;
    }
    for (let term = 0; term < termCount; term++) {
      let mean = 0;
      for (let entryIndex = term; entryIndex < effects.length; entryIndex += termCount)
        mean += effects[entryIndex] / (outputCount + 1);
      for (let entryIndex = term; entryIndex < effects.length; entryIndex += termCount)
        effects[entryIndex] = Math.sqrt(2 * priorStrength) * (effects[entryIndex] - mean);
    }
  }
  return standardizedEffects;
}

/** For each output, 1 for each term with a nonzero component in any of `directions`. */
export function findUndeterminedTerms(
  parameterization: Parameterization,
  directions: Matrix,
  columnScales = computeColumnScales(parameterization),
): Matrix {
  const { shifts, loadedDesign } = parameterization;
  const outputCount = directions.rows / loadedDesign.columnCount;
  const coefficients = toShiftedCoefficients(parameterization, directions.data);
  const isUndetermined = Matrix.zeros(coefficients.rows, outputCount);
  const entryCount = isUndetermined.data.length;
  for (let start = 0; start < coefficients.data.length; start += entryCount) {
    const direction = coefficients.data.subarray(start, start + entryCount);
    const magnitudes = direction.map(
      (coefficient, entryIndex) => Math.abs(coefficient) * (columnScales[(entryIndex % coefficients.rows) - 1] ?? 1),
    );
    const threshold =
      RELATIVE_DIRECTION_TOLERANCE * magnitudes.reduce((maxMagnitude, magnitude) => Math.max(maxMagnitude, magnitude));
    for (let interceptIndex = 0; interceptIndex < entryCount; interceptIndex += coefficients.rows) {
      let intercept = direction[interceptIndex];
      for (let term = 1; term < coefficients.rows; term++) {
        if (magnitudes[interceptIndex + term] <= threshold) continue;
        isUndetermined.data[interceptIndex + term] = 1;
        intercept -= shifts[term - 1] * direction[interceptIndex + term];
      }
      if (Math.abs(intercept) > threshold) isUndetermined.data[interceptIndex] = 1;
    }
  }
  return isUndetermined;
}

/** Applies a weak prior along the separating `directions` only. Identified terms keep their `limitParameters` values. */
export function regularizeSeparation(
  likelihood: Likelihood,
  parameterization: Parameterization,
  limitParameters: Float64Array,
  directions: Matrix,
  tolerance: number,
): Separation {
  const columnScales = computeColumnScales(parameterization);
  // Weights normalized to sum to 1 must not let the prior dominate the likelihood.
  const priorStrength = Math.min(1, parameterization.reduction.weight / parameterization.reduction.rowCount);
  const standardizedDirections = toPriorUnits(parameterization, columnScales, directions, priorStrength);
  const priorPrecision = computeInnerProducts(standardizedDirections, standardizedDirections);
  // With the prior's mode as origin, the penalty has no linear term.
  const modeOffset = solveLeastSquares(
    standardizedDirections,
    toPriorUnits(parameterization, columnScales, toColumnMatrix(limitParameters), priorStrength).data,
  );
  const priorMode = addScaledVector(limitParameters, -1, multiplyDense(directions, toColumnMatrix(modeOffset)).data);
  const objective = restrictToSubspace(likelihood, priorMode, directions, priorPrecision);
  const parameters = objective.expandParameters(
    runFit(minimizeByNewton(objective, objective.evaluate(new Float64Array(directions.columns)), { tolerance }))
      .parameters,
  );

  const isUndetermined = findUndeterminedTerms(parameterization, directions, columnScales);
  const coefficients = toShiftedCoefficients(parameterization, parameters);
  const effectSizes = columnScales.map(
    (columnScale, column) =>
      columnScale * Math.sqrt(computeSumOfSquares(Float64Array.from(coefficients.row(column + 1)))),
  );
  const columns = [...columnScales.keys()].filter((column) => isUndetermined.row(column + 1).includes(1));
  return {
    parameters,
    isUndetermined,
    columns: columns.sort((leftColumn, rightColumn) => effectSizes[rightColumn] - effectSizes[leftColumn]),
  };
}
