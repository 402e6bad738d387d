// Compiles each src/**/kernel/index.ts to WebAssembly and embeds it, with typed bindings, in a kernel.generated.ts
// beside its directory. Also embeds the workers. Kernels whose inputs are unchanged are skipped.
// KERNEL_NAMES=1 keeps function names, for profiling. KERNEL_BOUNDS_CHECKS=1 makes invalid memory accesses trap.
import { hash } from "node:crypto";
import { existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { buildSync } from "esbuild";
import { BINARIES_START, SCRATCH_START } from "../src/runtime/memory-map.ts";
import { compileKernel, hasBoundsChecks, keepsNames } from "./compile-kernel.ts";
import { generateBindings } from "./kernel-bindings.ts";
import { assignStaticAddresses } from "./kernel-slots.ts";
import { generateLossDispatch } from "./loss-dispatch.ts";

/** Concatenates the source of `path` and of its transitive relative imports. */
function readTransitiveSources(path: string, visited = new Set<string>()): string {
  if (visited.has(path)) return "";
  visited.add(path);
  const source = readFileSync(path, "utf8");
  const importPaths = [...source.matchAll(/from "(\.[^"]+?)(\.ts)?"/g)].map(([, specifier]) =>
    posix.join(posix.dirname(path), `${specifier}.ts`),
  );
  return source + importPaths.map((importPath) => readTransitiveSources(importPath, visited)).join("");
}

generateLossDispatch();

const entries = globSync("src/**/kernel/index.ts").map((path) => path.replaceAll("\\", "/"));
const compilerVersion = JSON.parse(readFileSync("package.json", "utf8")).devDependencies.assemblyscript;
const sharedInputs = [compilerVersion, hasBoundsChecks, keepsNames, readTransitiveSources("scripts/build-kernels.ts")];

let totalBinaryBytes = 0;
for (const [entry, staticAddress] of assignStaticAddresses(entries)) {
  const directory = posix.dirname(posix.dirname(entry));
  const outputPath = `${directory}/kernel.generated.ts`;
  const inputHash = hash("sha1", [...sharedInputs, staticAddress, readTransitiveSources(entry)].join());
  const header = `// Generated from kernel/ (${inputHash})\n// @ts-nocheck\n`;
  if (!existsSync(outputPath) || !readFileSync(outputPath, "utf8").startsWith(header)) {
    const { binary, program } = await compileKernel(entry, staticAddress);
    const typesPath = `./${posix.relative(directory, "src/runtime/kernel-types.ts")}`;
    writeFileSync(
      outputPath,
      `${header}import type { Kernel, Layout, Struct } from "${typesPath}";\n${generateBindings(program)}\n` +
        `export const kernel: Kernel<Functions> = { binary: "${binary.toBase64()}" };\n`,
    );
  }
  const [, base64] = readFileSync(outputPath, "utf8").match(/binary: "(.*)"/) as RegExpMatchArray;
  totalBinaryBytes += Buffer.byteLength(base64, "base64");
}
const binaryRegionBytes = SCRATCH_START - BINARIES_START;
if (totalBinaryBytes > binaryRegionBytes)
  throw new Error(`Kernel binaries must total at most ${binaryRegionBytes} bytes; got ${totalBinaryBytes}.`);

writeFileSync(
  "src/runtime/build-flags.generated.ts",
  `export const HAS_BOUNDS_CHECKS: boolean = ${hasBoundsChecks};\n`,
);

/** Bundles a worker's entry point, and writes it beside that file as the string `exportName`. */
function embedWorker(path: string, exportName: string): void {
  const [bundle] = buildSync({
    entryPoints: [path],
    bundle: true,
    minify: true,
    target: "es2025",
    legalComments: "eof",
    write: false,
  }).outputFiles;
  writeFileSync(
    path.replace(/\.ts$/, ".generated.ts"),
    `export const ${exportName}: string = ${JSON.stringify(bundle.text)};\n`,
  );
}

// The fit worker includes everything that is generated before it.
embedWorker("src/runtime/worker.ts", "workerSource");
embedWorker("src/async/fit-worker.ts", "fitWorkerSource");
