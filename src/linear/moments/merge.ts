import { formatValue, formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { type CrossProducts, mergeCrossProducts } from "../../linalg/merge-cross-products.ts";
import { checkMoments, countMomentColumns, type FoldMoments, type Moments, unpackFold } from "../../stats/moments.ts";
import type { Schema } from "../../table/schema.ts";

/** 256 MiB of float64. Serialized as JSON, that is about JavaScript's maximum string length. */
const MAX_MOMENT_ELEMENTS = 2 ** 25;

/** Throws if the moments would be too large to store and serialize. */
export function assertMomentsSize(schema: Schema, foldCount: number): void {
  const columnCount = countMomentColumns(schema);
  if ((foldCount * columnCount * columnCount) / 2 <= MAX_MOMENT_ELEMENTS) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `Moments of ${columnCount} columns (one per text level) in ${foldCount} folds exceed the limit of ${MAX_MOMENT_ELEMENTS} values. ` +
      "Use fewer folds, drop text columns that are ids, or stream the rows through hashEncoder and SGD.",
  );
}

/** One fold's cross-products as plain data. */
export function packFold(
  id: FoldMoments["id"],
  logWeight: number,
  { rowCount, weight, means, products }: CrossProducts,
): FoldMoments {
  const lowerTriangle: number[] = [];
  for (let row = 0; row < means.length; row++) {
    // Adding 0 normalizes -0, which JSON cannot represent, to 0.
    for (let column = 0; column <= row; column++) lowerTriangle.push(products[row * means.length + column] + 0);
  }
  if (!(Number.isFinite(weight) && lowerTriangle.every(Number.isFinite))) {
    throw new ShrinkfitError(
      "NUMERICAL_FAILURE",
      "The cross-products overflow float64. Rescale the largest columns or the weights.",
    );
  }
  return {
    id,
    rows: rowCount,
    weight,
    logWeight,
    means: Array.from(means, (mean) => mean + 0),
    products: lowerTriangle,
  };
}

/** Comparator for fold ids, in the order that estimators use. */
export function compareFoldIds(first: FoldMoments["id"], second: FoldMoments["id"]): number {
  return first === second ? 0 : (first ?? 0) < (second ?? 0) ? -1 : 1;
}

function createMismatchError(index: number, reason: string, remedy: string): ShrinkfitError {
  return new ShrinkfitError("SHAPE_MISMATCH", `mergeMoments: moments at index ${index} ${reason}. ${remedy}.`);
}

/** Throws unless `partition` has the columns, target, column types and fold id type of `reference`. */
function assertCompatibleMoments(reference: Moments, partition: Moments, index: number): void {
  const [names, partitionNames] = [new Set(reference.names), new Set(partition.names)];
  const unmatchedNames = [
    ...partition.names.filter((name) => !names.has(name)),
    ...reference.names.filter((name) => !partitionNames.has(name)),
  ];
  if (unmatchedNames.length > 0)
    throw createMismatchError(
      index,
      `differ from the first in the columns ${formatValueList(unmatchedNames)}`,
      "Use the same columns for every partition",
    );
  if (partition.target !== null && reference.target !== null && partition.target !== reference.target)
    throw createMismatchError(
      index,
      `have the target ${formatValue(partition.target)}, expected ${formatValue(reference.target)}`,
      "Use the same target for every partition",
    );
  if (partition.folds.length === 0) return;
  const typeMismatchName = partition.names.find(
    (name, column) => !partition.levels[column] !== !reference.levels[reference.names.indexOf(name)],
  );
  if (typeMismatchName !== undefined)
    throw createMismatchError(
      index,
      `disagree with the first on whether column ${formatValue(typeMismatchName)} is text`,
      "Declare its type when reading each partition",
    );
  if (typeof partition.folds[0].id !== typeof reference.folds[0].id) {
    const idDescription = `${formatValue(partition.folds[0].id)}, where another has ${formatValue(reference.folds[0].id)}`;
    throw createMismatchError(
      index,
      `have fold ids such as ${idDescription}`,
      "Use the same type of { folds } for every partition",
    );
  }
}

/** For each moment column of `schema`, its index in `partition`; -1 for a level absent from the partition. */
function mapColumnIndices(partition: Moments, schema: Schema): number[] {
  let nextIndex = 0;
  const indicesByName = new Map(
    partition.names.map((name, column) => [
      name,
      new Map((partition.levels[column] ?? [""]).map((level) => [level, nextIndex++])),
    ]),
  );
  const columnIndices = schema.names.flatMap((name, column) =>
    (schema.levels[column] ?? [""]).map((level) => indicesByName.get(name)?.get(level) ?? -1),
  );
  return columnIndices.concat(nextIndex);
}

/** The moments of the union of the partitions' rows. Columns, levels and folds are matched by name. */
export function mergeMoments(partitions: readonly Moments[]): Moments {
  if (!Array.isArray(partitions as unknown) || partitions.length === 0)
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `mergeMoments requires a non-empty array of moments; got ${formatValue(partitions)}.`,
    );
  for (const partition of partitions) checkMoments(partition);
  const nonEmptyPartitions = partitions.filter(({ folds }) => folds.length > 0);
  const reference = nonEmptyPartitions[0] ?? partitions[0];
  for (const [index, partition] of partitions.entries()) assertCompatibleMoments(reference, partition, index);
  const levels = reference.names.map((name, column) => {
    const allLevels =
      reference.levels[column] &&
      nonEmptyPartitions.flatMap((partition) => partition.levels[partition.names.indexOf(name)] ?? []);
    return allLevels && [...new Set(allLevels)].sort();
  });
  const schema = { names: [...reference.names], levels };
  const foldIds = [...new Set(nonEmptyPartitions.flatMap(({ folds }) => folds.map(({ id }) => id)))].sort(
    compareFoldIds,
  );
  assertMomentsSize(schema, foldIds.length);
  const mergedFolds = new Map<FoldMoments["id"], { crossProducts: CrossProducts; logWeight: number }>();
  for (const partition of nonEmptyPartitions) {
    const columnIndices = mapColumnIndices(partition, schema);
    for (const fold of partition.folds) {
      const [accumulatedFold, crossProducts] = [mergedFolds.get(fold.id), unpackFold(fold, columnIndices)];
      const logWeight = (accumulatedFold?.logWeight ?? 0) + fold.logWeight;
      mergedFolds.set(fold.id, {
        crossProducts: accumulatedFold
          ? mergeCrossProducts([accumulatedFold.crossProducts, crossProducts])
          : crossProducts,
        logWeight,
      });
    }
  }
  return {
    kind: "moments",
    version: 1,
    ...schema,
    target: partitions.find(({ target }) => target !== null)?.target ?? null,
    droppedRows: partitions.reduce((sum, partition) => sum + partition.droppedRows, 0),
    folds: Array.from(mergedFolds, ([id, { crossProducts, logWeight }]) => packFold(id, logWeight, crossProducts)).sort(
      (first, second) => compareFoldIds(first.id, second.id),
    ),
  };
}
