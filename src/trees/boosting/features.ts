// Bins encoded features into the dense or sparse 8-bit form that boosting stores.
import type { Workspace } from "../../runtime/workspace.ts";
import { type BinnedValues, binValues, type ValueSource } from "../features/binning.ts";
import { type ColumnSegment, type Encodings, encodeFeatures, type NumericFeature } from "../features/encoding.ts";
import type { Dataset } from "./dataset.ts";
import type { BoostingProblem } from "./objectives.ts";

/** A binned feature that trees can split on. */
export interface Feature {
  /** The feature index in the ensemble: a column or, from the column count upward, a level statistic. */
  readonly id: number;
  /** Undefined for a categorical feature, where each bin is a level. */
  readonly thresholds?: Float64Array;
  /** The number of bins. The last is for missing values. */
  readonly binCount: number;
  /** The only output whose trees use it, if there is one. */
  readonly output?: number;
}

/** A feature with the bin of every row, or only of `rowIndices`, in which case other rows are in `defaultBin`. */
export interface BinnedFeature {
  readonly feature: Feature;
  readonly bins: Uint8Array;
  readonly rowIndices?: Int32Array;
  /** The zero bin if `rowIndices` is set, otherwise the missing-value bin. */
  readonly defaultBin: number;
}

interface FeatureSource extends ValueSource, Pick<Feature, "id" | "output"> {
  /** Undefined for a derived feature, which has a value for every row. */
  readonly segments?: readonly ColumnSegment[];
}

function createNumericSource({ training }: Dataset, { id, segments }: NumericFeature): FeatureSource {
  const trainingLength = segments[0].values.length;
  return {
    id,
    segments,
    length: trainingLength + (segments[1]?.values.length ?? 0),
    trainingLength,
    implicitZeroCount: training.rowCount - trainingLength,
    write(values) {
      for (const [index, segment] of segments.entries()) values.set(segment.values, index * trainingLength);
    },
  };
}

/** Returns the indices and bins of the rows outside `zeroBin`. */
function collectNonZeroEntries(
  segments: readonly ColumnSegment[],
  bins: Uint8Array,
  zeroBin: number,
): { rowIndices: Int32Array; bins: Uint8Array } {
  if (segments.length === 1 && segments[0].rowIndices && !bins.includes(zeroBin))
    return { rowIndices: segments[0].rowIndices, bins };
  let entryCount = 0;
  for (let entry = 0; entry < bins.length; entry++) entryCount += Number(bins[entry] !== zeroBin);
  const entries = { rowIndices: new Int32Array(entryCount), bins: new Uint8Array(entryCount) };
  let [entry, writeIndex] = [0, 0];
  for (const { startRow, values, rowIndices } of segments) {
    for (let index = 0; index < values.length && writeIndex < entryCount; index++, entry++) {
      entries.rowIndices[writeIndex] = startRow + (rowIndices ? rowIndices[index] : index);
      entries.bins[writeIndex] = bins[entry];
      writeIndex += Number(bins[entry] !== zeroBin);
    }
  }
  return entries;
}

/** Returns undefined if no split of the feature can leave `minLeafRows` rows in each child. */
function toBinnedFeature(
  source: FeatureSource,
  binnedValues: BinnedValues,
  dataset: Dataset,
  minLeafRows: number,
): BinnedFeature | undefined {
  const { id, output, segments, trainingLength = 0 } = source;
  const { thresholds, bins, zeroCount, missingCount } = binnedValues;
  if (trainingLength - zeroCount < minLeafRows || (thresholds.length === 0 && missingCount === 0)) return undefined;
  const feature = { id, output, thresholds, binCount: thresholds.length + 2 };
  const denseFeature = { feature, bins, defaultBin: feature.binCount - 1 };
  const isMostlyZero = 2 * (trainingLength - zeroCount) <= dataset.training.rowCount;
  if (!segments || (!isMostlyZero && bins.length === dataset.rowCount)) return denseFeature;
  const zeroBin = thresholds.filter((threshold) => threshold < 0).length;
  const entries = collectNonZeroEntries(segments, bins, zeroBin);
  if (isMostlyZero) return { feature, ...entries, defaultBin: zeroBin };
  const denseBins = new Uint8Array(dataset.rowCount).fill(zeroBin);
  for (let entry = 0; entry < entries.rowIndices.length; entry++)
    denseBins[entries.rowIndices[entry]] = entries.bins[entry];
  return { ...denseFeature, bins: denseBins };
}

/** Bins every column and passes each splittable feature to `storeFeature`, in unspecified order, batch by batch. */
export function binFeatures(
  workspace: Workspace,
  { dataset, objective, settings }: BoostingProblem,
  trainingRowIndices: Int32Array | undefined,
  storeFeature: (binnedValues: BinnedFeature) => void,
): Encodings {
  const { features, encodings } = encodeFeatures(dataset, {
    categorical: settings.categorical,
    crossedColumns: settings.crossedColumns,
    hasLevelFrequencies: settings.hasLevelFrequencies,
    targetCount: objective.outputCount,
    getEncodingTarget: objective.getEncodingTarget,
    trainingRowIndices,
    seed: settings.seed,
  });

  function* generateSources(): Generator<FeatureSource> {
    for (const feature of features) {
      if (feature.kind === "derived") {
        const { id, targetIndex: output, writeValues: write } = feature;
        yield { id, output, length: dataset.rowCount, trainingLength: dataset.training.rowCount, write };
      } else if (feature.kind === "numeric") {
        if (feature.segments[0].values.length >= settings.minLeafRows) yield createNumericSource(dataset, feature);
      } else if (feature.levelCount > 0) {
        const { id, levelCount, codes } = feature;
        storeFeature({ feature: { id, binCount: levelCount + 1 }, bins: codes, defaultBin: levelCount });
      }
    }
  }

  const limits = { maxBins: settings.maxBins, minRowsPerSparseBin: Math.ceil(settings.minLeafRows / 2) };
  for (const [source, binnedValues] of binValues(workspace, generateSources(), limits)) {
    const feature = toBinnedFeature(source, binnedValues, dataset, settings.minLeafRows);
    if (feature) storeFeature(feature);
  }
  return encodings;
}
