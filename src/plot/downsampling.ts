// Charts embed their data, so large inputs are downsampled to the display resolution.
import { createIndexRange, createRandom } from "../core/random.ts";
import { formatCount } from "./chart.ts";

/** Paired coordinates, all finite. */
export interface Points {
  readonly x: ArrayLike<number>;
  readonly y: ArrayLike<number>;
}

const SCATTER_SAMPLE_SIZE = 2000;
const GRID_SIZE = 50;
const LINE_BIN_COUNT = 250;

/** Returns the minimum and maximum, ignoring NaN. */
export function computeExtent(values: ArrayLike<number>): [number, number] {
  let minValue = Infinity;
  let maxValue = -Infinity;
  for (let index = 0; index < values.length; index++) {
    if (values[index] < minValue) minValue = values[index];
    if (values[index] > maxValue) maxValue = values[index];
  }
  return [minValue, maxValue];
}

/** Returns a function that maps a value to one of `binCount` equal-width bins over the range of `values`. */
function createBinner(values: ArrayLike<number>, binCount: number): (value: number) => number {
  const [minValue, maxValue] = computeExtent(values);
  const scale = binCount / (maxValue - minValue || 1);
  return (value) => Math.min(binCount - 1, Math.floor((value - minValue) * scale));
}

/** Returns at most `sampleSize` ascending indices below `count`: one seeded draw from each equal-size stratum. */
export function sampleIndices(count: number, sampleSize: number): number[] {
  if (count <= sampleSize) return Array.from(createIndexRange(count));
  const random = createRandom(0, "thinning");
  const getStratumStart = (stratum: number): number => Math.floor((stratum * count) / sampleSize);
  return Array.from(
    { length: sampleSize },
    (_, stratum) =>
      getStratumStart(stratum) + Math.floor(random() * (getStratumStart(stratum + 1) - getStratumStart(stratum))),
  );
}

/** Selects scatter point indices: a sample for density, plus one point per unoccupied grid cell for outliers. */
export function downsampleScatter({ x, y }: Points): number[] {
  const selectedIndices = sampleIndices(x.length, SCATTER_SAMPLE_SIZE);
  const [getXBin, getYBin] = [createBinner(x, GRID_SIZE), createBinner(y, GRID_SIZE)];
  const getGridCell = (index: number): number => getXBin(x[index]) * GRID_SIZE + getYBin(y[index]);
  const isCellOccupied = new Uint8Array(GRID_SIZE ** 2);
  for (const index of selectedIndices) isCellOccupied[getGridCell(index)] = 1;
  for (let index = 0; index < x.length; index++) {
    const cell = getGridCell(index);
    if (!isCellOccupied[cell]) selectedIndices.push(index);
    isCellOccupied[cell] = 1;
  }
  return selectedIndices;
}

/** M4 downsampling of a line with monotonic x: the first, last, minimum and maximum index of each bin. */
export function downsampleLine({ x, y }: Points): number[] {
  if (x.length <= 4 * LINE_BIN_COUNT) return Array.from(createIndexRange(x.length));
  const getBin = createBinner(x, LINE_BIN_COUNT);
  const selectedIndices: number[] = [];
  for (let binStart = 0, binEnd = 1; binStart < x.length; binStart = binEnd++) {
    const bin = getBin(x[binStart]);
    let [minIndex, maxIndex] = [binStart, binStart];
    for (; binEnd < x.length && getBin(x[binEnd]) === bin; binEnd++) {
      if (y[binEnd] < y[minIndex]) minIndex = binEnd;
      if (y[binEnd] > y[maxIndex]) maxIndex = binEnd;
    }
    selectedIndices.push(
      ...new Set([binStart, Math.min(minIndex, maxIndex), Math.max(minIndex, maxIndex), binEnd - 1]),
    );
  }
  return selectedIndices;
}

/** The points at which both coordinates are finite, with the row that each came from. */
export function selectFinitePoints(
  x: ArrayLike<number>,
  y: ArrayLike<number>,
): Record<"x" | "y", Float64Array> & { rowIndices: Int32Array } {
  const [rowIndices, finiteX, finiteY] = [
    new Int32Array(x.length),
    new Float64Array(x.length),
    new Float64Array(x.length),
  ];
  let pointCount = 0;
  for (let row = 0; row < x.length; row++) {
    if (!(Number.isFinite(x[row]) && Number.isFinite(y[row]))) continue;
    rowIndices[pointCount] = row;
    finiteX[pointCount] = x[row];
    finiteY[pointCount++] = y[row];
  }
  return {
    rowIndices: rowIndices.subarray(0, pointCount),
    x: finiteX.subarray(0, pointCount),
    y: finiteY.subarray(0, pointCount),
  };
}

/** Formats the number of valid rows, and how many were plotted or dropped as missing. */
export function formatRowSummary(
  inputRowCount: number,
  validRowCount: number,
  plottedCount: number = validRowCount,
): string {
  const downsamplingNote = plottedCount < validRowCount ? `, ${formatCount(plottedCount)} of them drawn` : "";
  const missingNote =
    validRowCount < inputRowCount
      ? `; ${formatCount(inputRowCount - validRowCount)} more left out for lack of a value`
      : "";
  return `${formatCount(validRowCount)} ${validRowCount === 1 ? "row" : "rows"}${downsamplingNote}${missingNote}`;
}
