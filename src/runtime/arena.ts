import { ShrinkfitError } from "../core/errors.ts";
import { HAS_BOUNDS_CHECKS } from "./build-flags.generated.ts";
import type { Kernel } from "./kernel-types.ts";
import { BINARIES_START, MAX_PAGE_COUNT, PAGE_BYTES, SCRATCH_START, SHADOW_BYTES } from "./memory-map.ts";
import { ShadowMemory } from "./shadow-memory.ts";
import type { RawFunction } from "./task-queue.ts";
import { type TaskFunction, ThreadPool } from "./thread-pool.ts";

/** Allocations are cache-line aligned, which avoids false sharing and vector loads that cross two lines. */
const ALIGNMENT = 64;
/** The guard zone after each allocation, so that an overrun in a bounds-checked build traps. */
const GUARD_BYTES = HAS_BOUNDS_CHECKS ? 1024 : 0;
const MAX_BYTES = (MAX_PAGE_COUNT - 1) * PAGE_BYTES;

type KernelArgument = number | boolean | { readonly byteOffset: number };

/** Converts a kernel argument to a number: arrays and structs are passed by address. */
export function toRawArgument(value: KernelArgument): number {
  return typeof value === "object" ? value.byteOffset : Number(value);
}

function compileModule(binary: Uint8Array<ArrayBuffer>): WebAssembly.Module {
  try {
    return new WebAssembly.Module(binary);
  } catch (cause) {
    throw createWebAssemblyUnavailableError(cause);
  }
}

function createWebAssemblyUnavailableError(cause?: unknown): ShrinkfitError {
  return new ShrinkfitError(
    "UNSUPPORTED",
    "Training needs WebAssembly with SIMD, which is unavailable here. In a page, add 'wasm-unsafe-eval' to the " +
      "Content-Security-Policy's script-src; in Node, drop --jitless. Loaded models predict without it.",
    { cause },
  );
}

function createOutOfMemoryError(byteCount: number, cause?: unknown): ShrinkfitError {
  const reason = byteCount > MAX_BYTES ? "the kernels can address only 4 GiB" : "the system allocation failed";
  return new ShrinkfitError(
    "TOO_LARGE",
    `This job needs at least ${(byteCount / 2 ** 30).toFixed(2)} GiB of working memory, but ${reason}. ` +
      "Use fewer rows or columns.",
    { cause },
  );
}

function createMemory(): WebAssembly.Memory {
  if (typeof WebAssembly === "undefined") throw createWebAssemblyUnavailableError();
  try {
    return new WebAssembly.Memory({ initial: SCRATCH_START / PAGE_BYTES, maximum: MAX_PAGE_COUNT, shared: true });
  } catch (cause) {
    throw createOutOfMemoryError(SCRATCH_START, cause);
  }
}

/** The shared memory, with its kernel instances and thread pool. Scratch memory is allocated as a stack. */
export class Arena {
  readonly #memory: WebAssembly.Memory = createMemory();
  readonly #kernels = new Map<Kernel<unknown>, unknown>();
  #binariesEnd = BINARIES_START;
  readonly pool: ThreadPool = new ThreadPool(this.#memory);
  readonly taskFunctions = new Map<unknown, TaskFunction>();
  /** Growing a shared memory leaves earlier views valid. */
  buffer = this.#memory.buffer as unknown as SharedArrayBuffer;
  /** The first free address. */
  stackTop: number = SCRATCH_START;
  /** Memory at and above this address has never been allocated, so it is still zero. */
  highWaterMark: number = SCRATCH_START;
  /** Runs a job that a kernel on this thread submits through `runParallelTasks`. */
  onKernelJob: ((jobAddress: number, taskCount: number) => void) | undefined;
  readonly #shadowMemory: ShadowMemory | undefined;

  constructor() {
    if (!HAS_BOUNDS_CHECKS) return;
    this.allocate(SHADOW_BYTES);
    this.#shadowMemory = new ShadowMemory(this.buffer);
  }

  /** Allocates `byteCount` bytes from the top of the stack and returns their address. */
  allocate(byteCount: number): number {
    const address = this.stackTop;
    const endAddress = address + Math.ceil(byteCount / ALIGNMENT) * ALIGNMENT + GUARD_BYTES;
    if (!(endAddress <= MAX_BYTES)) throw createOutOfMemoryError(endAddress);
    if (endAddress > this.buffer.byteLength) this.#growMemory(endAddress);
    this.#shadowMemory?.markAllocated(address, byteCount);
    this.stackTop = endAddress;
    this.highWaterMark = Math.max(this.highWaterMark, endAddress);
    return address;
  }

  #growMemory(byteCount: number): void {
    // Untouched pages are not committed, and each growth interrupts every thread.
    const newByteLength = Math.min(MAX_BYTES, byteCount * 1.25);
    try {
      this.#memory.grow(Math.ceil((newByteLength - this.buffer.byteLength) / PAGE_BYTES));
    } catch (cause) {
      throw createOutOfMemoryError(byteCount, cause);
    }
    this.buffer = this.#memory.buffer as unknown as SharedArrayBuffer;
  }

  /** A kernel's exports, compiled on first use. */
  loadKernel<Functions>(kernel: Kernel<Functions>): Functions {
    return this.#kernels.getOrInsertComputed(kernel, () => this.#instantiateKernel(kernel)) as Functions;
  }

  #instantiateKernel(kernel: Kernel<unknown>): unknown {
    const bytes = Uint8Array.fromBase64(kernel.binary);
    const imports = {
      env: { memory: this.#memory },
      parallel: {
        runParallelTasks: (jobAddress: number, taskCount: number): void =>
          this.onKernelJob?.(jobAddress >>> 0, taskCount),
      },
    };
    const instance = new WebAssembly.Instance(compileModule(bytes), imports);
    const binary = new Uint8Array(this.buffer, 0, SCRATCH_START).subarray(this.#binariesEnd).subarray(0, bytes.length);
    binary.set(bytes);
    this.#binariesEnd += bytes.length;
    const functions = Object.entries(instance.exports as Record<string, RawFunction>).map(
      ([name, rawFunction], exportIndex) => {
        const wrapper = (...args: KernelArgument[]): number => rawFunction(...args.map(toRawArgument));
        this.taskFunctions.set(wrapper, { rawFunction, binary, exportIndex });
        return [name, wrapper];
      },
    );
    return Object.fromEntries(functions);
  }
}
