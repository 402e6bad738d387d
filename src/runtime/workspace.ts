import { Arena } from "./arena.ts";
import type { Kernel, Layout, SharedFloat64Array, SharedInt32Array, Struct, Task } from "./kernel-types.ts";
import { requestGarbageCollection, scheduleUnrefTimeout, supportsThreads } from "./platform.ts";
import { createStructView, resolveLayout } from "./struct.ts";
import type { TaskFunction } from "./thread-pool.ts";

/** About 20 ms of simple operations, which is the cost of starting a thread. */
const MIN_PARALLEL_OPERATION_COUNT = 5e7;
const MAX_THREAD_COUNT = 64;
/** Kernel memory never shrinks, so an arena larger than this is released once the program is idle. */
const MAX_RETAINED_BYTES = 32 * 2 ** 20;
const IDLE_TIMEOUT_MS = 1000;
/** Where `Symbol.dispose` is missing, as in older Safari, the build's lowered `using` looks up this registered symbol. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for("Symbol.dispose");

interface ArrayType<View> {
  readonly BYTES_PER_ELEMENT: number;
  new (buffer: SharedArrayBuffer, byteOffset: number, length: number): View;
}

/** Scratch memory, kernels and threads from {@link openWorkspace}. Return only copies to users. */
export class Workspace implements Disposable {
  readonly #arena: Arena;
  readonly #stackBase: number;
  /** The number of threads that run tasks, the caller included. Results must not depend on it. */
  readonly threadCount: number;

  constructor(arena: Arena, threadCount: number) {
    this.#arena = arena;
    this.#stackBase = arena.stackTop;
    this.threadCount = threadCount;
  }

  /** Frees everything allocated since the workspace was opened. */
  [DISPOSE](): void {
    this.#arena.stackTop = this.#stackBase;
    if (this.#arena.highWaterMark <= MAX_RETAINED_BYTES) return;
    cancelRelease?.();
    cancelRelease = scheduleUnrefTimeout(IDLE_TIMEOUT_MS, releaseArena);
  }

  /** A kernel's exports. */
  loadKernel<Functions>(kernel: Kernel<Functions>): Functions {
    return this.#arena.loadKernel(kernel);
  }

  /** An array with arbitrary contents, such as `allocateUninitialized(Uint8Array<SharedArrayBuffer>, length)`. */
  allocateUninitialized<View>(arrayType: ArrayType<View>, length: number): View {
    const address = this.#arena.allocate(length * arrayType.BYTES_PER_ELEMENT);
    return new arrayType(this.#arena.buffer, address, length);
  }

  /** An array of zeros. */
  allocateZeros<View>(arrayType: ArrayType<View>, length: number): View {
    const { stackTop, highWaterMark } = this.#arena;
    const view = this.allocateUninitialized(arrayType, length);
    new Float64Array(this.#arena.buffer, stackTop, (Math.min(highWaterMark, this.#arena.stackTop) - stackTop) / 8).fill(
      0,
    );
    return view;
  }

  /** A float64 array: zero-filled for a length, or a copy of the given values. */
  allocateFloat64(lengthOrValues: number | ArrayLike<number>): SharedFloat64Array {
    return this.#allocateArray(Float64Array<SharedArrayBuffer>, lengthOrValues);
  }

  /** An int32 array: zero-filled for a length, or a copy of the given values. */
  allocateInt32(lengthOrValues: number | ArrayLike<number>): SharedInt32Array {
    return this.#allocateArray(Int32Array<SharedArrayBuffer>, lengthOrValues);
  }

  #allocateArray<View extends Float64Array | Int32Array>(
    arrayType: ArrayType<View>,
    lengthOrValues: number | ArrayLike<number>,
  ): View {
    if (typeof lengthOrValues === "number") return this.allocateZeros(arrayType, lengthOrValues);
    const view = this.allocateUninitialized(arrayType, lengthOrValues.length);
    view.set(lengthOrValues);
    return view;
  }

  /** A struct with the given fields set and the others zero. */
  createStruct<Fields>(layout: Layout<Fields>, values: Partial<NoInfer<Fields>>): Struct<Fields> {
    const { buffer, byteOffset, length } = this.allocateZeros(
      Uint8Array<SharedArrayBuffer>,
      resolveLayout(layout).byteLength,
    );
    const struct = createStructView(layout, new DataView(buffer, byteOffset, length));
    struct.set(values);
    return struct;
  }

  /** Runs `callback`, then frees everything it allocated. For temporaries within one step of a fit. */
  withScope<Result>(callback: () => Result): Result {
    const stackTop = this.#arena.stackTop;
    try {
      return callback();
    } finally {
      this.#arena.stackTop = stackTop;
    }
  }

  /**
   * Runs tasks 0 to `taskCount` − 1 of a kernel export, in any order and on any thread, and returns when all finish.
   * The calling thread first runs `callerTask`, such as copying in the next panel; that must not start a job or call
   * user code. A task should take at most seconds, or it triggers the worker timeout.
   */
  runParallel<Fields>(task: Task<Fields>, job: Struct<Fields>, taskCount: number, callerTask?: () => void): void {
    const taskFunction = this.#arena.taskFunctions.get(task) as TaskFunction;
    if (this.threadCount > 1 && (taskCount > 1 || callerTask)) {
      this.#arena.pool.runJob(taskFunction, job.byteOffset, taskCount, this.threadCount, callerTask);
      return;
    }
    callerTask?.();
    for (let index = 0; index < taskCount; index++) taskFunction.rawFunction(job.byteOffset, index, 0);
  }

  /** During `callback`, `task` runs the jobs that a kernel on the calling thread submits with `runParallelTasks`. */
  withKernelJobs<Fields>(task: Task<Fields>, callback: () => void): void {
    this.#arena.onKernelJob = (byteOffset, taskCount) =>
      this.runParallel(task, { byteOffset } as Struct<Fields>, taskCount);
    callback();
  }
}

let sharedArena: Arena | undefined;
let cancelRelease: (() => void) | undefined;
let onRelease: (() => unknown) | undefined;

function releaseArena(): void {
  sharedArena?.pool.close();
  sharedArena = undefined;
  // The workers reference the memory until they have exited.
  scheduleUnrefTimeout(IDLE_TIMEOUT_MS, requestGarbageCollection);
  onRelease?.();
}

/**
 * Starts the thread pool before the first fit and keeps it alive. Resolves to the thread count, the caller included.
 * Await it once in a Web Worker: a browser starts no thread while a fit is running. Elsewhere it is never needed.
 */
export async function startThreads(): Promise<number> {
  onRelease = startThreads;
  openWorkspace({ operationCount: Infinity })[DISPOSE]();
  return 1 + (await (sharedArena as Arena).pool.waitForWorkers());
}

/**
 * Opens a workspace, for a `using` declaration. Workspaces nest as a stack. Unless `threads` is set,
 * all cores are used once `operationCount`, an estimate of multiply-adds, outweighs the thread startup cost.
 */
export function openWorkspace({
  threads,
  operationCount = 0,
}: {
  threads?: number;
  operationCount?: number;
} = {}): Workspace {
  if (!sharedArena || sharedArena.pool.isClosed) sharedArena = new Arena();
  const arena = sharedArena;
  const requestedThreadCount =
    threads ?? (operationCount >= MIN_PARALLEL_OPERATION_COUNT ? navigator.hardwareConcurrency : 1);
  const threadCount =
    requestedThreadCount > 1 && supportsThreads() ? Math.min(requestedThreadCount, MAX_THREAD_COUNT) : 1;
  arena.pool.startWorkers(threadCount);
  return new Workspace(arena, threadCount);
}
