// The histogram and split-scan loops of boosting alone, on one thread and 28 columns of 255 random bins.
// npm run kernels && node bench/studies/boosting-loops.ts
import { openWorkspace } from "../../src/runtime/workspace.ts";
import { createKernelHarness } from "../../test/trees/boosting/kernel-harness.ts";

const [COLUMN_COUNT, BIN_COUNT] = [28, 255];
const shapes = Array.from({ length: COLUMN_COUNT }, () => ({ binCount: BIN_COUNT + 1 }));

/** The median of many calls, in nanoseconds. */
function measureMedianNanoseconds(callCount: number, action: (callIndex: number) => void): number {
  const times = Array.from({ length: callCount }, (_, callIndex) => {
    const start = performance.now();
    action(callIndex);
    return 1e6 * (performance.now() - start);
  });
  return times.sort((first, second) => first - second)[callCount >> 1];
}

console.log("| Loop | Nanoseconds |\n|---|---|");
for (const rowCount of [50_000, 500_000]) {
  using workspace = openWorkspace({ threads: 1 });
  const {
    rowState: rows,
    columns,
    histogramBuilder: histograms,
  } = createKernelHarness(workspace, rowCount, shapes, { minLeafRows: 20 });
  for (const leafCount of [1, 8, 64]) {
    rows.leafIndices.set(columns[0].map((bin) => bin % leafCount));
    // Cycling through the leaves reproduces the cache misses of a real fit.
    const passNanoseconds = measureMedianNanoseconds(129, (callIndex) => histograms.scanRows(callIndex % leafCount));
    const fractionLabel = leafCount === 1 ? "all" : `one in ${leafCount}`;
    console.log(
      `| Histogram of ${fractionLabel} of ${rowCount} rows, a cell | ${((passNanoseconds * leafCount) / rowCount / COLUMN_COUNT).toFixed(2)} |`,
    );
  }
}
{
  using workspace = openWorkspace({ threads: 1 });
  const {
    histogramBuilder: histograms,
    splitFinder: finder,
    createLeaf: newLeaf,
  } = createKernelHarness(workspace, 50_000, shapes, { minLeafRows: 20 });
  const leaf = newLeaf();
  histograms.scanRows(0);
  console.log(
    `| Split scan, a bin | ${(measureMedianNanoseconds(3001, () => finder.findBestSplits(leaf)) / COLUMN_COUNT / BIN_COUNT).toFixed(2)} |`,
  );
}
