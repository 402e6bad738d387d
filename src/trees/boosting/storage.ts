// Bin storage. One byte per row stores a feature, a bundle of exclusive features, or several of either as the digits
// of a mixed-radix number. Features too sparse for that are stored in compressed sparse row (CSR) form.
import type { SharedInt32Array } from "../../runtime/kernel-types.ts";
import { bundleFeatures } from "./bundling.ts";
import type { BinnedFeature, Feature } from "./features.ts";
import type { RowState } from "./row-state.ts";

/** A byte for each row. */
export interface ByteColumn {
  readonly bytes: Uint8Array<SharedArrayBuffer>;
  /** The exclusive upper bound of the byte values. */
  cardinality: number;
}

/** One digit of a column's bytes: `Math.floor(byte / radix) % cardinality`. */
export interface Digit {
  readonly column: ByteColumn;
  readonly radix: number;
  readonly cardinality: number;
}

/** A feature whose bins, except `defaultBin`, have consecutive codes. */
interface CodedFeature {
  readonly feature: Feature;
  readonly defaultBin: number;
  readonly codeCount: number;
}

/** A feature as the indices and bins of the rows outside `defaultBin`. */
export interface SparseFeature extends CodedFeature {
  readonly rowIndices: Int32Array;
  readonly bins: Uint8Array;
}

/** A feature whose codes map to a digit's values or, if sparse, to histogram cells, both from `startIndex`. */
export type StoredFeature = CodedFeature & { readonly startIndex: number } & (
    | { readonly digit: Digit; readonly sparseFeature?: undefined }
    | { readonly digit?: undefined; readonly sparseFeature: SparseFeature }
  );

/** All the features of a fit. */
export interface BinStorage {
  /** In the order of their ids. */
  readonly features: readonly StoredFeature[];
  readonly columns: readonly ByteColumn[];
  /** The histogram cell indices of each row's sparse features, in CSR form. Cell 0 is the leaf total. */
  readonly sparseRowStarts: SharedInt32Array;
  readonly sparseCellIndices: SharedInt32Array;
  readonly sparseCellCount: number;
}

/** Searching more columns for spare capacity would make wide data slow to store. */
const MAX_COLUMN_LOOKBACK = 32;

/** Writes a sparse feature's codes, offset by `startIndex`, to `target` at its row indices. */
export function writeCodes(
  { rowIndices, bins, defaultBin }: SparseFeature,
  startIndex: number,
  target: Uint8Array,
): void {
  for (let entry = 0; entry < rowIndices.length; entry++) {
    target[rowIndices[entry]] = startIndex + bins[entry] - Number(bins[entry] > defaultBin);
  }
}

/** Returns the bin for a value of the feature's digit. A sparse feature's values are its codes plus 1. */
export function decodeBin({ digit, startIndex, codeCount, defaultBin }: StoredFeature, value: number): number {
  const code = value - (digit ? startIndex : 1);
  return code >= 0 && code < codeCount ? code + Number(code >= defaultBin) : defaultBin;
}

/** Accepts features one at a time, so that only mostly zero features are buffered outside kernel memory. */
export class StorageBuilder {
  readonly #rowState: RowState;
  readonly #columns: ByteColumn[] = [];
  readonly #features: StoredFeature[] = [];
  readonly #sparseFeatures: SparseFeature[] = [];

  constructor(rowState: RowState) {
    this.#rowState = rowState;
  }

  /** Adds a feature. */
  addFeature({ feature, bins, rowIndices, defaultBin }: BinnedFeature): void {
    const cardinality = feature.binCount - Number(!bins.includes(feature.binCount - 1));
    if (rowIndices) this.#sparseFeatures.push({ feature, defaultBin, codeCount: cardinality - 1, rowIndices, bins });
    else
      this.#features.push({
        feature,
        defaultBin,
        codeCount: feature.binCount - 1,
        startIndex: 0,
        digit: this.#addDigit(bins, cardinality),
      });
  }

  /** Packing several features into one byte lets one histogram update cover all of them. */
  #addDigit(values: Uint8Array, cardinality: number): Digit {
    const { workspace, kernel, paddedRowCount } = this.#rowState;
    const copyToKernel = (): Uint8Array<SharedArrayBuffer> => {
      const bytes = workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, paddedRowCount);
      bytes.set(values);
      return bytes.fill(0, values.length);
    };
    const column = this.#columns
      .slice(-MAX_COLUMN_LOOKBACK)
      .find((candidate) => candidate.cardinality * cardinality <= 256);
    if (!column) {
      const newColumn = { bytes: copyToKernel(), cardinality };
      this.#columns.push(newColumn);
      return { column: newColumn, radix: 1, cardinality };
    }
    const radix = column.cardinality;
    workspace.withScope(() => kernel.addCodes(column.bytes, copyToKernel(), radix, paddedRowCount));
    column.cardinality *= cardinality;
    return { column, radix, cardinality };
  }

  #addBundle(members: readonly SparseFeature[], values: Uint8Array): void {
    values.fill(0);
    let cardinality = 1;
    const storedMembers = members.map((member) => {
      const { feature, defaultBin, codeCount } = member;
      writeCodes(member, cardinality, values);
      cardinality += codeCount;
      return { feature, defaultBin, codeCount, startIndex: cardinality - codeCount };
    });
    const digit = this.#addDigit(values, cardinality);
    for (const member of storedMembers) this.#features.push({ ...member, digit });
  }

  #buildSparseRows(features: readonly SparseFeature[]): Omit<BinStorage, "features" | "columns"> {
    const { workspace, paddedRowCount } = this.#rowState;
    // Counts are offset by 2, so that filling row r advances `starts[r + 1]` from its start to the start of row r + 1.
    const starts = workspace.allocateInt32(features.length > 0 ? paddedRowCount + 2 : 1);
    for (const { rowIndices } of features)
      for (let entry = 0; entry < rowIndices.length; entry++) starts[rowIndices[entry] + 2]++;
    for (let row = 1; row < starts.length; row++) starts[row] += starts[row - 1];
    const sparseCellIndices = workspace.allocateUninitialized(
      Int32Array<SharedArrayBuffer>,
      starts[starts.length - 1] + 4,
    );
    let startIndex = 1;
    for (const sparseFeature of features) {
      const { feature, defaultBin, codeCount, rowIndices, bins } = sparseFeature;
      for (let entry = 0; entry < rowIndices.length; entry++) {
        sparseCellIndices[starts[rowIndices[entry] + 1]++] =
          startIndex + bins[entry] - Number(bins[entry] > defaultBin);
      }
      this.#features.push({ feature, defaultBin, codeCount, startIndex, sparseFeature });
      startIndex += codeCount;
    }
    return { sparseRowStarts: starts, sparseCellIndices, sparseCellCount: startIndex };
  }

  /** Stores the mostly zero features, in bundles if `shouldBundle`, and returns the storage. */
  build(shouldBundle: boolean): BinStorage {
    const { bundles, sparseFeatures } = bundleFeatures(
      this.#sparseFeatures,
      this.#rowState.paddedRowCount,
      shouldBundle,
    );
    const values = new Uint8Array(bundles.length > 0 ? this.#rowState.paddedRowCount : 0);
    for (const members of bundles) this.#addBundle(members, values);
    const sparseStorage = this.#buildSparseRows(sparseFeatures);
    const features = this.#features.sort((first, second) => first.feature.id - second.feature.id);
    return { ...sparseStorage, features, columns: this.#columns };
  }
}
