// Exclusive feature bundling (EFB). Every row is checked and no conflict is allowed, so bundling is lossless.

/** A feature that is mostly zero. */
export interface BundleCandidate {
  /** The rows with a non-zero value. */
  readonly rowIndices: Int32Array;
  /** The number of codes for its non-zero values. */
  readonly codeCount: number;
}

interface Bundle<Member> {
  readonly members: Member[];
  /** Code 0 is for rows where every member is zero. */
  codeCount: number;
  rowCount: number;
  /** A bitset of the rows where a member is non-zero. Released when the bundle closes. */
  occupiedRowBits?: Int32Array;
}

const CODES_PER_BYTE = 256;
/** The fraction of non-zero rows from which dense storage (one byte per row) is faster. */
const MIN_BUNDLE_DENSITY = 1 / 8;
/** Sparse storage has a fixed per-row cost about equal to that of this many densely stored bits. */
const MIN_SPARSE_BITS = 64;
/** Keeps the search linear in the number of features. */
const MAX_OPEN_BUNDLES = 256;

function isConflictFree(occupiedRowBits: Int32Array, rowIndices: Int32Array): boolean {
  for (let entry = 0; entry < rowIndices.length; entry++)
    if (occupiedRowBits[rowIndices[entry] >> 5] & (1 << rowIndices[entry])) return false;
  return true;
}

function markOccupied(occupiedRowBits: Int32Array, rowIndices: Int32Array): void {
  for (let entry = 0; entry < rowIndices.length; entry++)
    occupiedRowBits[rowIndices[entry] >> 5] |= 1 << rowIndices[entry];
}

/**
 * Groups mutually exclusive features by first fit, in descending order of density. Returns the bundles dense enough
 * for one byte per row, and the remaining features. If `shouldBundle` is false, each bundle has one feature.
 */
export function bundleFeatures<Member extends BundleCandidate>(
  features: readonly Member[],
  rowCount: number,
  shouldBundle: boolean,
): { bundles: Member[][]; sparseFeatures: Member[] } {
  const bundles: Bundle<Member>[] = [];
  const openBundles: Bundle<Member>[] = [];
  const sparseFeatures: Member[] = [];
  for (const feature of [...features].sort((first, second) => second.rowIndices.length - first.rowIndices.length)) {
    let bundle = openBundles.find(
      ({ codeCount, occupiedRowBits }) =>
        codeCount + feature.codeCount <= CODES_PER_BYTE &&
        isConflictFree(occupiedRowBits as Int32Array, feature.rowIndices),
    );
    // Later members are no denser, which bounds the final row count of a new bundle.
    const maxRowCount = feature.rowIndices.length * (shouldBundle ? CODES_PER_BYTE - feature.codeCount : 1);
    if (!bundle && maxRowCount < MIN_BUNDLE_DENSITY * rowCount) {
      sparseFeatures.push(feature);
      continue;
    }
    if (!bundle) {
      bundle = {
        members: [],
        codeCount: 1,
        rowCount: 0,
        occupiedRowBits: shouldBundle ? new Int32Array(Math.ceil(rowCount / 32)) : undefined,
      };
      bundles.push(bundle);
      if (shouldBundle) openBundles.push(bundle);
    }
    bundle.members.push(feature);
    bundle.codeCount += feature.codeCount;
    bundle.rowCount += feature.rowIndices.length;
    if (bundle.occupiedRowBits) markOccupied(bundle.occupiedRowBits, feature.rowIndices);
    if (openBundles.length > MAX_OPEN_BUNDLES) (openBundles.shift() as Bundle<Member>).occupiedRowBits = undefined;
  }
  const isDenseEnough = (bundle: Bundle<Member>): boolean => bundle.rowCount >= MIN_BUNDLE_DENSITY * rowCount;
  const denseBundles = bundles.filter(isDenseEnough).map(({ members }) => members);
  const remainingFeatures = sparseFeatures.concat(
    bundles.flatMap((bundle) => (isDenseEnough(bundle) ? [] : bundle.members)),
  );
  if (remainingFeatures.reduce((bitCount, { codeCount }) => bitCount + Math.log2(codeCount + 1), 0) >= MIN_SPARSE_BITS)
    return { bundles: denseBundles, sparseFeatures: remainingFeatures };
  return { bundles: denseBundles.concat(remainingFeatures.map((feature) => [feature])), sparseFeatures: [] };
}
