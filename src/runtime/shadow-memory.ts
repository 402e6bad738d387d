// The record of allocated memory that bounds-checked kernels (KERNEL_BOUNDS_CHECKS=1) read before each access.
import { BINARIES_START, SHADOW_BYTES, SHADOW_START, STATIC_START } from "./memory-map.ts";

const LINE_BYTES = 64;

/** One byte for each 64-byte line of kernel memory: the number of leading bytes of that line that are allocated. */
export class ShadowMemory {
  readonly #validByteCounts: Uint8Array;
  #endLine = 0;

  constructor(buffer: SharedArrayBuffer) {
    this.#validByteCounts = new Uint8Array(buffer, SHADOW_START, SHADOW_BYTES);
    this.markAllocated(STATIC_START, BINARIES_START - STATIC_START);
  }

  /** Marks `byteCount` bytes from the line-aligned `address` as allocated, and all higher addresses as free. */
  markAllocated(address: number, byteCount: number): void {
    const lastLine = Math.floor((address + byteCount) / LINE_BYTES);
    this.#validByteCounts.fill(LINE_BYTES, address / LINE_BYTES, lastLine).fill(0, lastLine, this.#endLine);
    this.#validByteCounts[lastLine] = byteCount % LINE_BYTES;
    this.#endLine = lastLine + 1;
  }
}
