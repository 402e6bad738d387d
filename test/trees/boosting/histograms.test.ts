import { describe, expect, it } from "vitest";
import { openWorkspace } from "../../../src/runtime/workspace.ts";
import { bundleFeatures } from "../../../src/trees/boosting/bundling.ts";
import { TreeGrower } from "../../../src/trees/boosting/grower.ts";
import { UpdateJob } from "../../../src/trees/boosting/kernel.generated.ts";
import { createGenerator } from "../../support/random.ts";
import { createKernelHarness, createRunBuffers, type FeatureSpec } from "./kernel-harness.ts";

/** Decodes a leaf's cells as [gradient, hessian, rowCount]. */
function readCells({ histogramBuilder: { scales } }, { histogram }): number[][] {
  const words = new BigInt64Array(histogram.slice().buffer);
  const hessianBits = scales.get("hessianBits");
  return Array.from({ length: words.length / 2 }, (_, cell) => [
    Number(words[2 * cell]) * scales.get("gradient"),
    Number(BigInt.asUintN(hessianBits, words[2 * cell + 1])) * scales.get("hessian"),
    Number(BigInt.asUintN(64, words[2 * cell + 1]) >> BigInt(hessianBits)),
  ]);
}

/** The leaf total, followed by each feature's bins except its default bin. */
function computeReferenceCells({ columns, gradients, storage }, rowIndices: number[]): number[][] {
  const sumByBin = (length: number, getBin: (row: number) => number): number[][] => {
    const cells = Array.from({ length }, () => [0, 0, 0]);
    for (const row of rowIndices) {
      const cell = cells[getBin(row)];
      cell[0] += gradients[2 * row];
      cell[1] += gradients[2 * row + 1];
      cell[2]++;
    }
    return cells;
  };
  const featureCells = storage.features.flatMap(({ feature, defaultBin, codeCount }) =>
    sumByBin(feature.binCount, (row) => columns[feature.id][row])
      .filter((_, bin) => bin !== defaultBin)
      .slice(0, codeCount),
  );
  return [...sumByBin(1, () => 0), ...featureCells];
}

const createSpecs = (length: number, createSpec: (index: number) => FeatureSpec): FeatureSpec[] =>
  Array.from({ length }, (_, index) => createSpec(index));
const createFullByteSpecs = (length: number): FeatureSpec[] =>
  createSpecs(length, (index) => ({ binCount: 256 - index, hasMissing: index % 2 === 0 }));
const lowCardinalitySpecs = createSpecs(9, (index) => ({
  binCount: 3 + index,
  hasMissing: index % 3 === 0,
  isCategorical: index % 2 === 0,
}));
const exclusiveSpecs = createSpecs(12, (index) => ({
  binCount: 4,
  hasMissing: index < 3,
  isSparseRow: (row) => row % 12 === index,
}));
const sparseSpecs = createSpecs(32, (index) => ({
  binCount: 5,
  hasMissing: index < 3,
  isSparseRow: (row) => row % 40 < 1 + (index % 2),
}));

describe("HistogramBuilder.scanRows", () => {
  const layouts: [string, FeatureSpec[], number, object][] = [
    ...[1, 2, 3, 4, 5, 6, 7, 16, 17, 41].map((width) => [`${width} full columns`, createFullByteSpecs(width), 700, {}]),
    ["features that share bytes", lowCardinalitySpecs, 1500, {}],
    ["bundled features", exclusiveSpecs, 1500, {}],
    ["sparse features", sparseSpecs, 1500, {}],
    ["unbundled features", [...exclusiveSpecs, ...sparseSpecs], 1500, { bundle: false }],
    ["16-bit leaf indices", [...createFullByteSpecs(2), ...lowCardinalitySpecs], 1500, { maxLeaves: 1000 }],
    [
      "every kind, on three threads",
      [...createFullByteSpecs(3), ...lowCardinalitySpecs, ...exclusiveSpecs, ...sparseSpecs],
      20_011,
      { threads: 3 },
    ],
  ];

  it.each(layouts)(
    "partitions rows and builds both children's histograms like the reference, with %s",
    (_, featureSpecs, rowCount, options) => {
      const { uniform } = createGenerator(rowCount);
      const allRows = [...Array(rowCount).keys()];
      const validationRowIndices = rowCount > 1000 ? allRows.filter((row) => row % 7 === 3) : [];
      const validationRowSet = new Set(validationRowIndices);
      using workspace = openWorkspace({ threads: options.threads ?? 1 });
      const harness = createKernelHarness(workspace, rowCount, featureSpecs, { ...options, validationRowIndices });
      const leafByRow = allRows.map(() => 0);
      const leaves = new Map([[0, harness.createLeaf()]]);
      const expectLeafHistogram = (id: number): void => {
        const rowIndices = allRows.filter((row) => leafByRow[row] === id && !validationRowSet.has(row));
        expect(String(readCells(harness, leaves.get(id)))).toBe(String(computeReferenceCells(harness, rowIndices)));
      };
      harness.histogramBuilder.scanRows(0);
      harness.splitFinder.findBestSplits(leaves.get(0));
      expectLeafHistogram(0);
      for (let step = 1; step <= 6; step++) {
        const storedFeature = harness.storage.features[Math.floor(uniform() * featureSpecs.length)];
        const [sourceLeaf, targetLeaf] = [[...leaves.keys()][step >> 1], options.maxLeaves ? 150 * step : 40 * step];
        const thresholdBin = uniform() * storedFeature.feature.binCount;
        const goesLeft = (bin: number): boolean =>
          step % 3 === 0 ? bin % 3 !== 1 : bin < thresholdBin === (step % 3 === 1);
        for (const row of allRows)
          if (leafByRow[row] === sourceLeaf && !goesLeft(harness.columns[storedFeature.feature.id][row]))
            leafByRow[row] = targetLeaf;
        const [builtLeaf, sibling] = step % 2 ? [sourceLeaf, targetLeaf] : [targetLeaf, sourceLeaf];
        leaves.set(sibling, leaves.get(sourceLeaf)).set(builtLeaf, harness.createLeaf());
        harness.histogramBuilder.scanRows(builtLeaf, { storedFeature, sourceLeaf, targetLeaf, goesLeft });
        harness.splitFinder.findBestSplits(leaves.get(builtLeaf), leaves.get(sibling));
        expect(harness.rowState.leafIndices.subarray(0, rowCount).join()).toBe(leafByRow.join());
        expectLeafHistogram(builtLeaf);
        expectLeafHistogram(sibling);
        leaves.set(targetLeaf, harness.createLeaf());
        harness.histogramBuilder.scanRows(targetLeaf);
        harness.splitFinder.findBestSplits(leaves.get(targetLeaf));
        expectLeafHistogram(targetLeaf);
      }
    },
  );

  it("stores the packed, bundled and sparse test layouts as labeled", () => {
    const buildStorage = (featureSpecs: FeatureSpec[]) => {
      using workspace = openWorkspace();
      return createKernelHarness(workspace, 1500, featureSpecs).storage;
    };
    expect(buildStorage(lowCardinalitySpecs).columns.length).toBeLessThan(5);
    expect(buildStorage(exclusiveSpecs).columns).toHaveLength(1);
    expect(buildStorage(sparseSpecs).features.every(({ sparseFeature }) => sparseFeature)).toBe(true);
  });
});

describe("TreeGrower", () => {
  it("grows the same tree with a cache of only two histograms", () => {
    const [unlimitedCacheTree, limitedCacheTree] = [undefined, 1].map((maxCacheBytes) => {
      using workspace = openWorkspace();
      const { rowState, storage } = createKernelHarness(workspace, 2000, [
        ...createFullByteSpecs(2),
        ...lowCardinalitySpecs,
      ]);
      const grower = new TreeGrower(
        rowState,
        storage,
        { l1: 0, l2: 0, minLeafRows: 9, monotone: [], maxLeaves: 31 },
        maxCacheBytes,
      );
      grower.splitFinder.selectFeatures(Int32Array.from(storage.features.keys()));
      grower.histogramBuilder.setScales(2000, 2000);
      return grower.growTree(2000, Infinity);
    });
    expect(unlimitedCacheTree.leafCover).toHaveLength(31);
    expect(limitedCacheTree).toEqual(unlimitedCacheTree);
  });
});

describe("addLeafValues", () => {
  it.each([256, 700])("adds the values of %i leaves, and resets leaf indices to 0", (maxLeaves) => {
    using workspace = openWorkspace();
    const { rowState, scores } = createRunBuffers(workspace, 20_000, { maxLeaves });
    const values = workspace.allocateFloat64(Array.from({ length: maxLeaves }, (_, leaf) => Math.sin(leaf)));
    rowState.leafIndices.set(rowState.leafIndices.map((_, row) => (7 * row) % maxLeaves));
    scores.set(scores.map((_, row) => row / 3));
    const expected = scores.map((score, row) => score + values[rowState.leafIndices[row]]);
    const job = workspace.createStruct(UpdateJob, { rowBuffers: rowState.struct, leafValues: values });
    workspace.runParallel(rowState.kernel.addLeafValues, job, rowState.chunkCount);
    expect(scores.slice()).toEqual(expected);
    expect(rowState.leafIndices.some(Boolean)).toBe(false);
  });
});

describe("bundleFeatures", () => {
  it("assigns each feature once, without row conflicts or more than 256 codes per bundle", () => {
    const { uniform } = createGenerator(1);
    const features = Array.from({ length: 300 }, (_, index) => ({
      rowIndices: Int32Array.from(Array(2000).keys()).filter((row) => row % 50 === index % 50 && uniform() < 0.8),
      codeCount: 1 + (index % 9),
    }));
    const { bundles, sparseFeatures } = bundleFeatures(features, 2000, true);
    expect(bundles.length).toBeGreaterThan(3);
    expect(
      [...bundles.flat(), ...sparseFeatures].map((member) => features.indexOf(member)).sort((a, b) => a - b),
    ).toEqual([...features.keys()]);
    for (const members of bundles) {
      const occupiedRows = members.flatMap(({ rowIndices }) => [...rowIndices]);
      expect(new Set(occupiedRows).size).toBe(occupiedRows.length);
      expect(members.reduce((sum, { codeCount }) => sum + codeCount, 1)).toBeLessThanOrEqual(256);
    }
  });
});
