// The covariance of a model's terms, in JavaScript so that a loaded model needs no kernel.
import { createDesignMatrix } from "../../design/design-matrix.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { getColumns, roundUp } from "../../linalg/panels.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import type { Input } from "../../table/input.ts";
import { matchSchema } from "../../table/schema.ts";
import {
  type CenteredFit,
  computeRowNorms,
  getCenteredDesign,
  type RobustCovariance,
  toCoordinateMatrix,
  toUncenteredCoordinates,
} from "./centered-fit.ts";

/** Standard errors of predictions expand this many rows of the design matrix at a time. A multiple of 4. */
const PANEL_ROW_COUNT = 200;
/** A smaller component along the undefined direction, relative to the contrast's norm, is rounding error. */
const UNDEFINED_COMPONENT_TOLERANCE = 1e-7;

/**
 * The norm of each row of (columns − shifts) × covarianceRoot.
 * Unrolled over four rows, so that four independent accumulators can be pipelined.
 */
function computeProductRowNorms(
  { columns, shifts }: ReturnType<typeof getCenteredDesign>,
  rowCount: number,
  covarianceRoot: Matrix,
): Float64Array {
  const { data, rows: rank } = covarianceRoot;
  const columnLengths = Int32Array.from(
    getColumns(covarianceRoot),
    (column) => column.findLastIndex((value) => value !== 0) + 1,
  );
  const norms = new Float64Array(roundUp(rowCount, 4));
  const packedRows = new Float64Array(4 * rank);
  const panel = new Float64Array(PANEL_ROW_COUNT * rank);
  for (let start = 0; start < rowCount; start += 4) {
    const panelRow = start % PANEL_ROW_COUNT;
    for (let index = 0; panelRow === 0 && index < rank; index++)
      panel.set(columns[index].subarray(start, start + PANEL_ROW_COUNT), index * PANEL_ROW_COUNT);
    const blockRowCount = Math.min(4, rowCount - start);
    for (let innerIndex = 0; innerIndex < rank; innerIndex++) {
      for (let row = 0; row < blockRowCount; row++)
        packedRows[4 * innerIndex + row] = panel[innerIndex * PANEL_ROW_COUNT + panelRow + row] - shifts[innerIndex];
    }
    for (let outputIndex = 0; outputIndex < columnLengths.length; outputIndex++) {
      let sum0 = 0;
      let sum1 = 0;
      let sum2 = 0;
      let sum3 = 0;
      for (let innerIndex = 0, columnLength = columnLengths[outputIndex]; innerIndex < columnLength; innerIndex++) {
        const factor = data[innerIndex + outputIndex * rank];
        sum0 += factor * packedRows[4 * innerIndex];
        sum1 += factor * packedRows[4 * innerIndex + 1];
        sum2 += factor * packedRows[4 * innerIndex + 2];
        sum3 += factor * packedRows[4 * innerIndex + 3];
      }
      norms[start] += sum0 * sum0;
      norms[start + 1] += sum1 * sum1;
      norms[start + 2] += sum2 * sum2;
      norms[start + 3] += sum3 * sum3;
    }
  }
  return norms.subarray(0, rowCount).map(Math.sqrt);
}

/** Sets a standard error to NaN where `computeNorms` shows its contrast to have a component along the undefined direction. */
function maskUndefinedErrors(
  { basis, robust }: CenteredFit & { readonly robust?: RobustCovariance },
  standardErrors: Float64Array,
  computeNorms: (columns: Float64Array) => Float64Array,
): Float64Array {
  if (!robust?.undefinedDirection) return standardErrors;
  const [components, norms] = [computeNorms(robust.undefinedDirection), computeNorms(basis)];
  return standardErrors.map((standardError, index) =>
    components[index] > UNDEFINED_COMPONENT_TOLERANCE * norms[index] ? Number.NaN : standardError,
  );
}

/** The covariance of the coefficients: the robust one if the fit has it, and otherwise `scale`² × basis × basisᵀ. */
export class TermCovariance {
  readonly #fit: CenteredFit & { readonly robust?: RobustCovariance };
  readonly #scale: number;
  readonly #termCount: number;
  /** The index among the terms of each estimated coefficient. */
  readonly termIndices: readonly number[];
  #matrix: Matrix | undefined;

  /** For each output, the terms are the intercept, if any, then the design's `columnCount` columns. */
  constructor(fit: CenteredFit & { readonly robust?: RobustCovariance }, columnCount: number, scale = 1) {
    const { hasIntercept, kept: pivotColumns, outputCount = 1 } = fit;
    const termsPerOutput = columnCount + Number(hasIntercept);
    const firstIndices = hasIntercept ? [0, ...pivotColumns.map((column) => column + 1)] : pivotColumns;
    this.#fit = fit;
    this.#scale = scale;
    this.#termCount = termsPerOutput * outputCount;
    this.termIndices = Array.from({ length: outputCount }, (_, output) =>
      firstIndices.map((index) => index + output * termsPerOutput),
    ).flat();
  }

  #getRoot(): Float64Array {
    const scale = this.#scale;
    return this.#fit.robust?.root ?? (scale === 1 ? this.#fit.basis : this.#fit.basis.map((value) => scale * value));
  }

  /** One for each term; NaN where it is aliased or undefined. */
  computeStandardErrors(): Float64Array {
    const computeNorms = (columns: Float64Array) => computeRowNorms(toUncenteredCoordinates(this.#fit, columns));
    const norms = maskUndefinedErrors(this.#fit, computeNorms(this.#getRoot()), computeNorms);
    const standardErrors = new Float64Array(this.#termCount).fill(Number.NaN);
    for (const [coordinate, termIndex] of this.termIndices.entries()) standardErrors[termIndex] = norms[coordinate];
    return standardErrors;
  }

  /** Terms × terms, computed on first use. NaN in the row and column of a term without a finite standard error. */
  getMatrix(terms: readonly { readonly standardError: number }[]): Matrix {
    if (this.#matrix) return this.#matrix;
    const root = toUncenteredCoordinates(this.#fit, this.#getRoot());
    const rank = root.rows;
    const products = new Float64Array(rank * rank);
    for (const values of getColumns(root)) {
      for (let column = 0; column < rank; column++) {
        const factor = values[column];
        for (let row = 0; factor !== 0 && row <= column; row++) products[row + column * rank] += factor * values[row];
      }
    }
    const { termIndices } = this;
    const size = this.#termCount;
    const data = new Float64Array(size * size).fill(Number.NaN);
    const isDefined = termIndices.map((termIndex) => Number.isFinite(terms[termIndex].standardError));
    for (let column = 0; column < rank; column++) {
      for (let row = 0; isDefined[column] && row <= column; row++) {
        const [first, second] = [termIndices[row], termIndices[column]];
        if (isDefined[row]) data[first + second * size] = data[second + first * size] = products[row + column * rank];
      }
    }
    this.#matrix = Matrix.fromColumnMajor(data, size, size);
    return this.#matrix;
  }

  /** The standard error of the linear predictor at each row of `x`, for a fit with one output. */
  computeScoreErrors({ schema, coding }: LinearPredictor, x: Input): Float64Array {
    const design = createDesignMatrix(matchSchema(schema, x), coding);
    const centeredDesign = getCenteredDesign(this.#fit, design.createColumnReaders());
    const computeNorms = (columns: Float64Array) =>
      computeProductRowNorms(centeredDesign, design.rowCount, toCoordinateMatrix(this.#fit, columns));
    return maskUndefinedErrors(this.#fit, computeNorms(this.#getRoot()), computeNorms);
  }
}
