import { ShrinkfitError } from "../core/errors.ts";
import { computeInnerProducts, multiplyDense, transposeDense } from "./dense/products.ts";
import { Matrix } from "./matrix.ts";
import {
  createNonFiniteError,
  type MatrixLike,
  readFiniteMatrix,
  readThreadCount,
  type ThreadOptions,
  toMatrix,
} from "./operands.ts";
import { SparseMatrix } from "./sparse-matrix.ts";

const LEFT_ARGUMENT_NAME = "the left matrix";
const RIGHT_ARGUMENT_NAME = "the right matrix";

function checkInnerDimensions(functionName: string, dimensionName: string, leftSize: number, rightSize: number): void {
  if (leftSize === rightSize) return;
  throw new ShrinkfitError(
    "SHAPE_MISMATCH",
    `${functionName}: ${LEFT_ARGUMENT_NAME} has ${leftSize} ${dimensionName}, but ${RIGHT_ARGUMENT_NAME} has ${rightSize} rows. They must be equal: transpose one.`,
  );
}

function readLeftOperand(input: MatrixLike): Matrix | SparseMatrix {
  if (!(input instanceof SparseMatrix)) return readFiniteMatrix(LEFT_ARGUMENT_NAME, input);
  const entry = input.values.findIndex((value) => !Number.isFinite(value));
  if (entry < 0) return input;
  const column = input.columnStarts.findIndex((start) => start > entry) - 1;
  throw createNonFiniteError(LEFT_ARGUMENT_NAME, input.rowIndices[entry], column, input.values[entry]);
}

function multiplySparse(left: SparseMatrix, right: Matrix, isTransposed: boolean): Matrix {
  const { columnStarts, rowIndices, values } = left;
  const result = Matrix.zeros(isTransposed ? left.columns : left.rows, right.columns);
  for (let outputColumn = 0; outputColumn < right.columns; outputColumn++) {
    const [source, target] = [right.column(outputColumn), result.column(outputColumn)];
    for (let column = 0; column < left.columns; column++) {
      for (let entry = columnStarts[column]; entry < columnStarts[column + 1]; entry++) {
        if (isTransposed) target[column] += values[entry] * source[rowIndices[entry]];
        else target[rowIndices[entry]] += values[entry] * source[column];
      }
    }
  }
  return result;
}

/** left × right. A sparse `left` is not densified. */
export function multiply(left: MatrixLike, right: MatrixLike, options?: ThreadOptions): Matrix {
  const threads = readThreadCount("multiply", options);
  const [leftMatrix, rightMatrix] = [readLeftOperand(left), readFiniteMatrix(RIGHT_ARGUMENT_NAME, right)];
  checkInnerDimensions("multiply", "columns", leftMatrix.columns, rightMatrix.rows);
  return leftMatrix instanceof SparseMatrix
    ? multiplySparse(leftMatrix, rightMatrix, false)
    : multiplyDense(leftMatrix, rightMatrix, threads);
}

/** leftᵀ × right, without forming the transpose; by default leftᵀ × left. */
export function crossProduct(left: MatrixLike, right: MatrixLike = left, options?: ThreadOptions): Matrix {
  const threads = readThreadCount("crossProduct", options);
  const leftMatrix = readLeftOperand(left);
  const rightMatrix = right === left ? toMatrix(leftMatrix) : readFiniteMatrix(RIGHT_ARGUMENT_NAME, right);
  checkInnerDimensions("crossProduct", "rows", leftMatrix.rows, rightMatrix.rows);
  return leftMatrix instanceof SparseMatrix
    ? multiplySparse(leftMatrix, rightMatrix, true)
    : computeInnerProducts(leftMatrix, rightMatrix, threads);
}

/** A transposed copy. */
export function transpose(matrix: MatrixLike): Matrix {
  return transposeDense(toMatrix(matrix));
}
