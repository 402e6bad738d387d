// Kernels share one memory, so each needs its own slot for static data, such as constant tables.
import { hash } from "node:crypto";
import { BINARIES_START, STATIC_BYTES, STATIC_START } from "../src/runtime/memory-map.ts";

/** The maximum number of kernels. */
export const SLOT_COUNT: number = Math.floor((BINARIES_START - STATIC_START) / STATIC_BYTES);

/**
 * Maps each kernel's entry path to the address of its slot. Slots are assigned by path hash with linear probing, so a
 * new kernel changes another's address, and forces its recompilation, only on a collision.
 */
export function assignStaticAddresses(entries: readonly string[]): Map<string, number> {
  if (entries.length > SLOT_COUNT)
    throw new Error(`The kernel count must be at most ${SLOT_COUNT}; got ${entries.length}. Raise BINARIES_START.`);
  const usedSlots = new Set<number>();
  const addresses = new Map<string, number>();
  for (const entry of entries.toSorted()) {
    let slot = hash("sha1", entry, "buffer").readUInt32BE() % SLOT_COUNT;
    while (usedSlots.has(slot)) slot = (slot + 1) % SLOT_COUNT;
    usedSlots.add(slot);
    addresses.set(entry, STATIC_START + slot * STATIC_BYTES);
  }
  return addresses;
}

/** Throws if a data segment of `binary` ends beyond the slot that starts at `staticAddress`. */
export async function assertStaticDataFits(entry: string, binary: Uint8Array, staticAddress: number): Promise<void> {
  const { default: binaryen } = await import("assemblyscript/binaryen");
  const module = binaryen.readBinary(binary);
  const segmentEnds = Array.from({ length: module.getNumDataSegments() }, (_, index) => {
    const { offset, data } = module.getDataSegmentInfo(module.getDataSegmentByIndex(index));
    return offset + data.byteLength;
  });
  module.dispose();
  const staticBytes = Math.max(staticAddress, ...segmentEnds) - staticAddress;
  if (staticBytes > STATIC_BYTES)
    throw new Error(`The static data of ${entry} must be at most ${STATIC_BYTES} bytes; got ${staticBytes}.`);
}
