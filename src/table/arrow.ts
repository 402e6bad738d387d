// Reads Apache Arrow tables structurally, so that apache-arrow is not a dependency.
import { type Column, MISSING_CODE, type NumericColumn, type TextColumn, toColumn } from "./column.ts";
import type { ColumnSource } from "./column-source.ts";
import { checkDistinctNames } from "./table.ts";

/** The subset of the Apache Arrow table interface that shrinkfit uses. */
export interface ArrowTable {
  readonly numRows: number;
  readonly schema: { readonly fields: readonly { readonly name: string }[] };
  getChildAt(index: number): Iterable<unknown> | null;
}

/**
 * One batch of a vector, from apache-arrow or Flechette. Both expose the raw Arrow buffers, which are read directly,
 * so that no conversion option of the library affects the result. `values` starts at the batch's first row.
 */
interface Batch {
  readonly length: number;
  readonly nullCount: number;
  readonly values: Float64Array | BigInt64Array | Uint8Array;
  readonly dictionary: Vector;
  /** apache-arrow's string offsets, validity test, and index of the first bit of its bitmaps. */
  readonly valueOffsets?: Int32Array | BigInt64Array;
  getValid?(row: number): boolean;
  readonly offset?: number;
  /** Flechette's string offsets, validity test, and the raw batch that a date batch wraps. */
  readonly offsets: Int32Array | BigInt64Array;
  isValid(row: number): boolean;
  readonly source?: Batch;
}

interface Vector extends Iterable<unknown> {
  readonly length: number;
  readonly type: { typeId: number; unit: number; scale: number; bitWidth: number; precision: number };
  readonly data: readonly Batch[];
}

// Arrow's type ids.
const DICTIONARY = -1;
const INTEGER = 2;
const FLOAT = 3;
const UTF8 = 5;
const BOOLEAN = 6;
const DECIMAL = 7;
const DATE = 8;
const TIME = 9;
const TIMESTAMP = 10;
const DURATION = 18;
const LARGE_UTF8 = 20;

/** Whether `value` structurally matches an Arrow table. */
export function isArrowTable(value: object): value is ArrowTable {
  return "getChildAt" in value && typeof value.getChildAt === "function" && "schema" in value;
}

/** Fills `values` batch by batch, with `missingValue` for nulls. */
function concatenateBatches<Values extends Float64Array | Int32Array>(
  vector: Vector,
  values: Values,
  missingValue: number,
  fillBatch: (batchValues: Values, batch: Batch) => void,
): Values {
  let start = 0;
  for (let batch of vector.data) {
    while (batch.source) batch = batch.source;
    const batchValues = values.subarray(start, start + batch.length) as Values;
    if (batch.nullCount < batch.length) fillBatch(batchValues, batch);
    if (batch.nullCount > 0)
      for (let row = 0; row < batchValues.length; row++)
        if (!(batch.getValid?.(row) ?? batch.isValid(row))) batchValues[row] = missingValue;
    start += batch.length;
  }
  return values;
}

function buildNumericColumn(
  vector: Vector,
  type: NumericColumn["type"],
  fillBatch: (batchValues: Float64Array, batch: Batch) => void,
): NumericColumn {
  return { type, values: concatenateBatches(vector, new Float64Array(vector.length), Number.NaN, fillBatch) };
}

/** Copies numbers. 64-bit integers are read as two 32-bit words, which is much faster than through BigInt. */
function copyNumbers(batchValues: Float64Array, { values }: Batch): void {
  if (typeof values[0] === "number") {
    batchValues.set(values.subarray(0, batchValues.length) as Float64Array);
    return;
  }
  const WordArray = values instanceof BigUint64Array ? Uint32Array : Int32Array;
  const words = new WordArray(values.buffer as ArrayBuffer, values.byteOffset, 2 * batchValues.length);
  for (let row = 0; row < batchValues.length; row++)
    batchValues[row] = words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
}

function readDecimals(vector: Vector): Column {
  const { bitWidth, scale } = vector.type;
  const wordsPerValue = bitWidth / 32;
  return buildNumericColumn(vector, "number", (batchValues, { values }) => {
    const words = new Int32Array(values.buffer, values.byteOffset, wordsPerValue * batchValues.length);
    for (let row = 0; row < batchValues.length; row++) {
      const highWordIndex = wordsPerValue * (row + 1) - 1;
      let unscaledValue = words[highWordIndex];
      for (let wordIndex = highWordIndex - 1; wordIndex > highWordIndex - wordsPerValue; wordIndex--)
        unscaledValue = unscaledValue * 2 ** 32 + (words[wordIndex] >>> 0);
      batchValues[row] = unscaledValue / 10 ** scale;
    }
  });
}

/** Dates and timestamps become dates; times of day and durations become milliseconds. */
function readTimes(vector: Vector): Column {
  const { typeId, unit } = vector.type;
  const isDate = typeId === DATE || typeId === TIMESTAMP;
  const [factor, divisor] =
    typeId === DATE ? [unit === 0 ? 86_400_000 : 1, 1] : unit === 0 ? [1000, 1] : [1, 1000 ** (unit - 1)];
  return buildNumericColumn(vector, isDate ? "date" : "number", (batchValues, batch) => {
    copyNumbers(batchValues, batch);
    for (let row = 0; row < batchValues.length; row++) {
      const milliseconds = (batchValues[row] * factor) / divisor;
      batchValues[row] = isDate ? Math.round(milliseconds) : milliseconds;
    }
  });
}

function buildTextColumn(
  vector: Vector,
  fillBatch: (batchValues: Int32Array, batch: Batch, getCode: (level: string) => number) => void,
): TextColumn {
  const codesByLevel = new Map<string, number>();
  const getCode = (level: string): number =>
    codesByLevel.get(level) ?? codesByLevel.set(level, codesByLevel.size).size - 1;
  const codes = concatenateBatches(vector, new Int32Array(vector.length), MISSING_CODE, (batchValues, batch) =>
    fillBatch(batchValues, batch, getCode),
  );
  return { type: "text", codes, levels: [...codesByLevel.keys()] };
}

function readStrings(vector: Vector): TextColumn {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  return buildTextColumn(vector, (batchValues, { values, offsets, valueOffsets = offsets }, getCode) => {
    const decodeRows = (startRow: number, endRow: number): string =>
      decoder.decode(values.subarray(Number(valueOffsets[startRow]), Number(valueOffsets[endRow])));
    // TextDecoder calls are slow, so decode a block at a time; in ASCII, character offsets equal byte offsets.
    for (let blockStart = 0; blockStart < batchValues.length; blockStart += 1024) {
      const blockEnd = Math.min(batchValues.length, blockStart + 1024);
      const getByteOffset = (row: number): number => Number(valueOffsets[row]) - Number(valueOffsets[blockStart]);
      const block = decodeRows(blockStart, blockEnd);
      const isAscii = block.length === getByteOffset(blockEnd);
      for (let row = blockStart; row < blockEnd; row++)
        batchValues[row] = getCode(
          isAscii ? block.slice(getByteOffset(row), getByteOffset(row + 1)) : decodeRows(row, row + 1),
        );
    }
  });
}

function readDictionary(vector: Vector, columnName: string): Column {
  // Batches usually share one dictionary.
  const dictionaries = new Map(
    [...new Set(vector.data.map((batch) => batch.dictionary))].map((dictionary) => [
      dictionary,
      readVector(dictionary, columnName),
    ]),
  );
  if (![...dictionaries.values()].some(({ type }) => type === "text")) {
    return buildNumericColumn(
      vector,
      ([...dictionaries.values()][0] as NumericColumn | undefined)?.type ?? "number",
      (batchValues, batch) => {
        const { values } = dictionaries.get(batch.dictionary) as NumericColumn;
        for (let row = 0; row < batchValues.length; row++) batchValues[row] = values[Number(batch.values[row])];
      },
    );
  }
  const codesByDictionary = new Map<Vector, Int32Array>();
  return buildTextColumn(vector, (batchValues, { dictionary, values }, getCode) => {
    const { codes, levels } = dictionaries.get(dictionary) as TextColumn;
    const newCodes =
      codesByDictionary.get(dictionary) ?? codes.map((code) => (code < 0 ? code : getCode(levels[code])));
    codesByDictionary.set(dictionary, newCodes);
    for (let row = 0; row < batchValues.length; row++) batchValues[row] = newCodes[Number(values[row])];
  });
}

function readVector(vector: Vector, columnName: string): Column {
  const typeId = vector.data && vector.type.typeId;
  if (typeId === DICTIONARY) return readDictionary(vector, columnName);
  if (typeId === UTF8 || typeId === LARGE_UTF8) return { ...readStrings(vector), isUndeclared: true };
  if (typeId === DECIMAL) return readDecimals(vector);
  if (typeId === DATE || typeId === TIMESTAMP || typeId === TIME || typeId === DURATION) return readTimes(vector);
  if (typeId === BOOLEAN) {
    return buildNumericColumn(vector, "boolean", (batchValues, { values, offset = 0 }) => {
      for (let row = 0; row < batchValues.length; row++)
        batchValues[row] = ((values[(offset + row) >> 3] as number) >> ((offset + row) & 7)) & 1;
    });
  }
  // Arrow's iterator converts the remaining types, including float16 (precision 0).
  if (typeId !== INTEGER && !(typeId === FLOAT && vector.type.precision > 0))
    return toColumn({ columnName }, Array.from(vector));
  const singleBatch = vector.data.length === 1 ? vector.data[0] : undefined;
  if (singleBatch?.nullCount === 0 && singleBatch.values instanceof Float64Array)
    return { type: "number", values: singleBatch.values.subarray(0, singleBatch.length) };
  const column = buildNumericColumn(vector, "number", copyNumbers);
  const hasUnsafeIntegers =
    typeId === INTEGER &&
    vector.type.bitWidth === 64 &&
    column.values.some((value) => Math.abs(value) > Number.MAX_SAFE_INTEGER);
  if (!hasUnsafeIntegers) return column;
  return buildTextColumn(vector, (batchValues, { values }, getCode) => {
    for (let row = 0; row < batchValues.length; row++) batchValues[row] = getCode(String(values[row]));
  });
}

/** The columns of an Arrow table. Doubles in one batch and without nulls are not copied. */
export function createArrowSource(table: ArrowTable): ColumnSource {
  const names = checkDistinctNames(table.schema.fields.map((field) => field.name));
  const readColumn = (index: number): Column => readVector((table.getChildAt(index) ?? []) as Vector, names[index]);
  return { rowCount: table.numRows, names, hasNames: true, readColumns: (indices) => indices.map(readColumn) };
}
