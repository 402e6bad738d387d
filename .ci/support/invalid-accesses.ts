// Asserts that deliberate overruns trap. Requires KERNEL_BOUNDS_CHECKS=1, and kernels that were built with it.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { compileKernel } from "../../scripts/compile-kernel.ts";
import type { Kernel } from "../../src/runtime/kernel-types.ts";
import { STATIC_START } from "../../src/runtime/memory-map.ts";
import { openWorkspace } from "../../src/runtime/workspace.ts";

const TRAP = { name: "RuntimeError", message: "unreachable" };

for (const path of globSync("src/**/kernel.generated.ts")) {
  const { kernel } = await import(pathToFileURL(path).href);
  assert(Buffer.from(kernel.binary, "base64").includes("assertAllocated"), `${path} has no bounds checks.`);
}

const { binary } = await compileKernel(".ci/support/kernel/accesses.ts", STATIC_START);
const kernel: Kernel<Record<string, (...values: unknown[]) => void>> = { binary: binary.toBase64() };
{
  using workspace = openWorkspace();
  const { assertPositive, ...accessFunctions } = workspace.loadKernel(kernel);
  assertPositive(1);
  assert.throws(() => assertPositive(0), TRAP);
  // Length 5 ends inside a 64-byte line, and 16 ends at a line boundary. Both arrays have neighbors on each side.
  const arrays = [8, 5, 16, 8].map((length) => workspace.allocateFloat64(length)).slice(1, 3);
  for (const [name, access] of Object.entries(accessFunctions)) {
    for (const values of arrays) {
      for (const index of values.keys()) access(values, index);
      for (const index of [-1, values.length, values.length + 100, 10_000])
        assert.throws(() => access(values, index), TRAP, `${name}: index ${index} of length ${values.length}`);
    }
    assert.throws(() => access(0, 2), TRAP, `${name}: null address`);
  }
}
console.log("Overruns, underruns, null addresses and failed assertions trap.");
