// A rare level of a column with many levels is likely a personal value, such as an IP or email address. A model keeps
// its text in memory, but saves only its hash, by which the loaded model still recognizes it.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { finalizeHash, INITIAL_HASH_STATE, updateHash } from "../core/hash.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Column, TextColumn } from "./column.ts";

/** A column with at most this many levels is saved as text. */
const MAX_PLAIN_LEVEL_COUNT = 32;
/** A level with fewer training rows is rare. */
const MIN_PLAIN_ROW_COUNT = 10;
const HASH_PREFIX = "hashed:";

/** For each marked level list, the levels that are not rare. */
const frequentLevelsByList = new WeakMap<object, ReadonlySet<string>>();

/** The saved form of a rare level: a 64-bit hash. This is part of the saved format. */
export function hashLevel(level: string): string {
  const firstHash = finalizeHash(updateHash(INITIAL_HASH_STATE, level));
  const secondHash = finalizeHash(updateHash(firstHash, level));
  return `${HASH_PREFIX}${firstHash.toString(36)}.${secondHash.toString(36)}`;
}

/** Whether `level` is a result of {@link hashLevel}. */
export function isHashedLevel(level: string): boolean {
  return level.startsWith(HASH_PREFIX);
}

/**
 * Makes {@link getSavedLevels} hash the entries of `levels` that are rare in `column`, and returns `levels`. Those that
 * were saved as text in `previousLevels`, a list that `levels` extends, stay text.
 */
export function markRareLevels(
  levels: readonly string[],
  { codes, levels: columnLevels }: TextColumn,
  previousLevels: readonly string[] = [],
): readonly string[] {
  if (levels.length <= MAX_PLAIN_LEVEL_COUNT || levels === previousLevels) return levels;
  const rowCounts = new Int32Array(columnLevels.length);
  for (let row = 0; row < codes.length; row++) if (codes[row] >= 0) rowCounts[codes[row]]++;
  const frequentLevels = new Set(frequentLevelsByList.get(previousLevels) ?? previousLevels);
  for (let code = 0; code < rowCounts.length; code++)
    if (rowCounts[code] >= MIN_PLAIN_ROW_COUNT) frequentLevels.add(columnLevels[code]);
  frequentLevelsByList.set(levels, frequentLevels);
  return levels;
}

/** {@link markRareLevels} for each text column of `features`, given each column's level list. */
export function markRareLevelsOfColumns(
  levelLists: readonly (readonly string[] | null)[],
  features: SparseMatrix | { readonly columns: readonly Column[] },
  previousLevelLists?: readonly (readonly string[] | null)[],
): void {
  if (features instanceof SparseMatrix) return;
  for (const [index, column] of features.columns.entries()) {
    const levels = levelLists[index];
    if (levels && column.type === "text") markRareLevels(levels, column, previousLevelLists?.[index] ?? undefined);
  }
}

/** The levels that are not rare, if `list` is a marked level list. */
export function getFrequentLevels(list: object): ReadonlySet<string> | undefined {
  return frequentLevelsByList.get(list);
}

/** Marks `list` with a result of {@link getFrequentLevels}, and returns it. */
export function setFrequentLevels<List extends object>(list: List, frequentLevels?: ReadonlySet<string>): List {
  if (frequentLevels) frequentLevelsByList.set(list, frequentLevels);
  return list;
}

/** Marks `copy` as `source` is marked, and returns `copy`. */
export function copyRareLevelMarks<List extends object>(source: object, copy: List): List {
  return setFrequentLevels(copy, getFrequentLevels(source));
}

let isHashingEnabled = true;

/** Runs the synchronous `serialize` with no level hashed, for an export that must spell out every level. */
export function serializeWithLevelText<Saved>(serialize: () => Saved): Saved {
  const wasHashingEnabled = isHashingEnabled;
  isHashingEnabled = false;
  try {
    return serialize();
  } finally {
    isHashingEnabled = wasHashingEnabled;
  }
}

/** A list as it is saved: with rare levels hashed if it is a marked level list, and otherwise unchanged. */
export function getSavedLevels<List extends object>(list: List): List | string[] {
  const frequentLevels = frequentLevelsByList.get(list);
  if (!frequentLevels || !isHashingEnabled) return list;
  return (list as readonly string[]).map((level) =>
    frequentLevels.has(level) || isHashedLevel(level) ? level : hashLevel(level),
  );
}

const hashedListCache = new WeakMap<readonly string[], boolean>();

/** Looks up `level` in an index of `levels`: by its text and then, if `levels` has hashed entries, by its hash. */
export function lookUpLevel<Entry>(
  index: ReadonlyMap<string, Entry>,
  levels: readonly string[],
  level: string,
): Entry | undefined {
  const entry = index.get(level);
  if (entry !== undefined) return entry;
  if (!hashedListCache.has(levels)) hashedListCache.set(levels, levels.some(isHashedLevel));
  return hashedListCache.get(levels) ? index.get(hashLevel(level)) : undefined;
}

/** The text of a column's levels, for an export. Each hashed level must be the hash of one of `knownValues`. */
export function restoreHashedLevels(
  functionName: string,
  columnName: string,
  levels: readonly string[],
  knownValues: ArrayLike<unknown> = [],
): readonly string[] {
  if (!levels.some(isHashedLevel)) return levels;
  const textByHash = new Map([...new Set(Array.from(knownValues, String))].map((text) => [hashLevel(text), text]));
  const restoredLevels = levels.map((level) => textByHash.get(level) ?? level);
  const hashedCount = restoredLevels.filter(isHashedLevel).length;
  if (hashedCount === 0) return restoredLevels;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${functionName}: the loaded model has ${hashedCount} rare levels of column ${formatValue(columnName)} only as hashes. ` +
      `Pass the column's training values as { levels: { ${formatValue(columnName)}: values } }.`,
    { columnName },
  );
}
