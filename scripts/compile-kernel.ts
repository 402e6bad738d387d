import { existsSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import type { Program } from "assemblyscript";
import { MAX_PAGE_COUNT } from "../src/runtime/memory-map.ts";
import { addBoundsChecks } from "./kernel-bounds-checks.ts";
import { assertStaticDataFits } from "./kernel-slots.ts";

/** Whether invalid memory accesses and failed assertions trap. */
export const hasBoundsChecks: boolean = process.env.KERNEL_BOUNDS_CHECKS === "1";
/** Whether binaries keep function names, for profiles and stack traces. */
export const keepsNames: boolean = hasBoundsChecks || process.env.KERNEL_NAMES === "1";

/**
 * Reads a kernel file for the compiler. Kernels write `@inline` as a comment, because TypeScript tools reject function
 * decorators. The `!` of struct fields is removed, because the compiler would emit a null check for every read.
 */
function readKernelSource(name: string, directory: string): string | null {
  const path = posix.join(directory, name);
  return existsSync(path)
    ? readFileSync(path, "utf8").replaceAll("// @inline", "@inline").replaceAll("!: ", ": ")
    : null;
}

/** Compiles the kernel at `entry`, with its static data at `staticAddress`. */
export async function compileKernel(
  entry: string,
  staticAddress: number,
): Promise<{ binary: Uint8Array; program: Program }> {
  const { main } = await import("assemblyscript/asc");
  let binary: Uint8Array = new Uint8Array();
  let program!: Program;
  const flags = `--outFile kernel.wasm -O3 --runtime stub --enable simd,threads --use abort=
    --importMemory --noExportMemory --sharedMemory --maximumMemory ${MAX_PAGE_COUNT} --memoryBase ${staticAddress}
    ${hasBoundsChecks ? "" : "--noAssert"} ${keepsNames ? "--debug" : ""}`;
  const { error, stderr } = await main([entry, ...flags.trim().split(/\s+/)], {
    readFile: readKernelSource,
    writeFile: (_name, contents) => {
      binary = contents as Uint8Array;
    },
    transforms: [{ afterInitialize: (initialized: Program) => (program = initialized) }] as never,
  });
  if (error) throw new Error(`Failed to compile ${entry}:\n${stderr}`);
  await assertStaticDataFits(entry, binary, staticAddress);
  return { binary: hasBoundsChecks ? await addBoundsChecks(binary) : binary, program };
}
