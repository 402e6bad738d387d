// The design matrix of linear models: a list of dense, sparse and categorical blocks.

import { ShrinkfitError } from "../core/errors.ts";
import { MAX_DENSE_ELEMENTS } from "../linalg/matrix.ts";
import type { ColumnReader } from "../linalg/panels.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Coding } from "../table/coding.ts";
import type { Features } from "../table/input.ts";
import {
  addBlockProduct,
  addTransposedBlockProduct,
  countBlockColumns,
  createBlockReaders,
  type DesignBlock,
} from "./blocks.ts";

/** The columns of a linear model, without the intercept. A text column stays one code a row. */
export class DesignMatrix {
  readonly rowCount: number;
  readonly columnCount: number;
  readonly blocks: readonly DesignBlock[];
  /** The index of each block's first column. */
  readonly firstColumns: readonly number[];

  constructor(rowCount: number, blocks: readonly DesignBlock[]) {
    const firstColumns: number[] = [];
    let columnCount = 0;
    for (const block of blocks) {
      firstColumns.push(columnCount);
      columnCount += countBlockColumns(block);
    }
    this.rowCount = rowCount;
    this.columnCount = columnCount;
    this.blocks = blocks;
    this.firstColumns = firstColumns;
  }

  /** Whether every block is a dense column. */
  get isDense(): boolean {
    return this.blocks.every(({ kind }) => kind === "dense");
  }

  /** The number of stored values and level codes. */
  get entryCount(): number {
    return this.blocks.reduce(
      (count, block) => count + (block.kind === "sparse" ? block.matrix.values.length : this.rowCount),
      0,
    );
  }

  /** The same blocks followed by one dense column, such as the response. */
  appendColumn(values: Float64Array): DesignMatrix {
    return new DesignMatrix(this.rowCount, [...this.blocks, { kind: "dense", values }]);
  }

  /** (X − `means`) × `coefficients`, in JavaScript and in time proportional to {@link entryCount}. */
  multiplyVector(coefficients: Float64Array, means: Float64Array): Float64Array {
    const product = new Float64Array(this.rowCount);
    for (const [index, block] of this.blocks.entries()) {
      const start = this.firstColumns[index];
      const end = start + countBlockColumns(block);
      addBlockProduct(product, block, coefficients.subarray(start, end), means.subarray(start, end));
    }
    return product;
  }

  /** Xᵀ × `values`, in JavaScript and in time proportional to {@link entryCount}. */
  multiplyTransposed(values: Float64Array): Float64Array {
    const sums = new Float64Array(this.columnCount);
    for (const [index, block] of this.blocks.entries())
      addTransposedBlockProduct(sums.subarray(this.firstColumns[index]), block, values);
    return sums;
  }

  /** A reader for each column. Sparse and indicator columns are expanded on each read, into one shared buffer. */
  createColumnReaders(): ColumnReader[] {
    const buffer = new Float64Array(this.isDense ? 0 : this.rowCount);
    return this.blocks.flatMap((block): ColumnReader[] =>
      block.kind === "dense" ? [block.values] : createBlockReaders(block, buffer),
    );
  }
}

/** The design matrix of `features`, which it shares storage with. Also call `assertNoMissingValues`. */
export function createDesignMatrix(features: Features, coding: Coding): DesignMatrix {
  if (features instanceof SparseMatrix) return new DesignMatrix(features.rows, [{ kind: "sparse", matrix: features }]);
  const firstCode = coding === "drop first" ? 1 : 0;
  return new DesignMatrix(
    features.rows,
    features.columns.map((column) =>
      column.type === "text"
        ? {
            kind: "categorical",
            codes: column.codes,
            firstCode,
            columnCount: Math.max(0, column.levels.length - firstCode),
          }
        : { kind: "dense", values: column.values },
    ),
  );
}

/** Throws if `design` is too large to expand to dense columns. */
export function assertDenseSize({ rowCount, columnCount }: DesignMatrix): void {
  if (rowCount * columnCount <= MAX_DENSE_ELEMENTS) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `A dense design matrix of ${rowCount} rows × ${columnCount} columns would exceed the 16 GiB limit. ` +
      "Drop high-cardinality text columns such as ids, or fit a penalized model, which uses a sparse design matrix.",
  );
}
