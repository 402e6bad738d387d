// The layout of the shared memory, from address 0: the task queue, each kernel's constant tables, each loaded kernel's
// binary (from which workers compile it), then scratch.

/** The size of a WebAssembly page. */
export const PAGE_BYTES = 65_536;
/** 4 GiB: the 32-bit address space. */
export const MAX_PAGE_COUNT = 65_536;
/** The address of the first kernel's constant tables. */
export const STATIC_START = 1024;
/** The bytes reserved for one kernel's constant tables. */
export const STATIC_BYTES = 16_384;
/** The address of the first kernel binary. */
export const BINARIES_START = 1_114_112;
/** The start address of scratch memory. */
export const SCRATCH_START = 4_194_304;
/** The address of the shadow memory, which precedes all scratch allocations in a bounds-checked build. */
export const SHADOW_START: number = SCRATCH_START;
/** The size of the shadow memory: one byte for each 64 bytes of the address space. */
export const SHADOW_BYTES = 67_108_864;
