// Bundles single exports for a browser, and checks their size and that a loader includes no training code.
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import * as shrinkfit from "shrinkfit";

/** Alarms for an accidental import, above the actual sizes. */
const MAX_GZIPPED_BYTES = { fitElasticNet: 115_000, rocAuc: 6000 };

function bundleExport(name: string, minify: boolean): string {
  const stdin = { contents: `export { ${name} } from "shrinkfit";`, resolveDir: "." };
  return buildSync({ stdin, minify, bundle: true, format: "esm", logLevel: "error", write: false }).outputFiles[0].text;
}

function measureGzippedBytes(name: string): number {
  const bytes = gzipSync(bundleExport(name, true), { level: 9 }).length;
  console.log(`${name}: ${(bytes / 1000).toFixed(2)} kB gzipped`);
  return bytes;
}

/** Finds training code in a bundle: fit functions, training data readers, and any kernel but the tree scorer. */
function findTrainingCode(name: string): string[] {
  const code = bundleExport(name, false);
  const kernels = code.match(/\{ binary: ["'`]/g) ?? [];
  const scoringKernelCount = code.includes("scoreTile") ? 1 : 0;
  return [
    ...(code.match(/function fit[A-Z]\w+|function readTrainingData|fitTransform\(/g) ?? []),
    ...kernels.slice(scoringKernelCount),
  ];
}

for (const [name, maxBytes] of Object.entries(MAX_GZIPPED_BYTES)) {
  const bytes = measureGzippedBytes(name);
  assert(bytes <= maxBytes, `The bundle of ${name} must be at most ${maxBytes} bytes gzipped; got ${bytes}.`);
}

assert.match(
  findTrainingCode("fitElasticNet").join(),
  /fitElasticNet.*binary/,
  "The patterns of findTrainingCode are outdated.",
);
for (const name of Object.keys(shrinkfit).filter((name) => name.startsWith("load"))) {
  measureGzippedBytes(name);
  assert.deepEqual(findTrainingCode(name), [], `${name} bundles training code.`);
}
