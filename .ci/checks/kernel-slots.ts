// The kernel build assigns disjoint static slots, and rejects too many kernels and oversized static data.
import assert from "node:assert/strict";
import { compileKernel } from "../../scripts/compile-kernel.ts";
import { assignStaticAddresses, SLOT_COUNT } from "../../scripts/kernel-slots.ts";
import { STATIC_START } from "../../src/runtime/memory-map.ts";

const entries = Array.from({ length: SLOT_COUNT }, (_, index) => `src/${index}/kernel/index.ts`);
assert.equal(new Set(assignStaticAddresses(entries).values()).size, SLOT_COUNT);
assert.throws(() => assignStaticAddresses([...entries, "src/extra/kernel/index.ts"]), /kernel count must be at most/);
await assert.rejects(compileKernel(".ci/support/kernel/oversized.ts", STATIC_START), /static data .* must be at most/);
console.log(`The build has ${SLOT_COUNT} static slots, and rejects kernels that exceed them.`);
