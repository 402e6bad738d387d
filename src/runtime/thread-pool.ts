import { ShrinkfitError } from "../core/errors.ts";
import { startThread } from "./platform.ts";
import * as TaskQueue from "./task-queue.ts";
import { workerSource } from "./worker.generated.ts";
import type { WorkerData } from "./worker.ts";

/** A kernel export, with the binary and index by which a worker resolves the same function. */
export interface TaskFunction {
  readonly rawFunction: TaskQueue.RawFunction;
  readonly binary: Uint8Array;
  readonly exportIndex: number;
}

const POLL_INTERVAL_MS = 100;
const WORKER_TIMEOUT_MS = 30_000;
/** Workers that have not started by this timeout are assumed to have failed. */
const STARTUP_TIMEOUT_MS = 2000;

/** Worker threads that run the tasks of one job at a time, together with the calling thread. */
export class ThreadPool {
  readonly #memory: WebAssembly.Memory;
  readonly #queue: Int32Array;
  readonly #terminators = new Map<number, () => void>();
  /** Once true, a worker may still be writing to the memory, so neither the pool nor the memory may be reused. */
  isClosed = false;

  constructor(memory: WebAssembly.Memory) {
    this.#memory = memory;
    this.#queue = new Int32Array(memory.buffer, 0, TaskQueue.QUEUE_WORD_COUNT);
  }

  /** Starts workers until there are `threadCount` threads, the caller included. Does not wait for them. */
  startWorkers(threadCount: number): void {
    for (let threadIndex = 1; threadIndex < threadCount; threadIndex++) {
      if (this.#terminators.has(threadIndex)) continue;
      const removeWorker = (): void => {
        this.#terminators.delete(threadIndex);
        Atomics.notify(this.#queue, TaskQueue.STARTED_WORKER_COUNT);
      };
      try {
        this.#terminators.set(
          threadIndex,
          startThread(workerSource, { memory: this.#memory, threadIndex } satisfies WorkerData, removeWorker),
        );
      } catch {
        // Where threads cannot be created, the calling thread runs every task, with the same result.
        return;
      }
    }
  }

  /** The number of workers that have started. */
  get #startedWorkerCount(): number {
    return Atomics.load(this.#queue, TaskQueue.STARTED_WORKER_COUNT);
  }

  /** Resolves to the number of started workers, once all have started or exited, or after the startup timeout. */
  async waitForWorkers(): Promise<number> {
    let hasTimedOut = false;
    // `Atomics.waitAsync` does not keep the process alive, so the timeout is a timer, which does.
    const timer = setTimeout(() => {
      hasTimedOut = true;
      Atomics.notify(this.#queue, TaskQueue.STARTED_WORKER_COUNT);
    }, STARTUP_TIMEOUT_MS);
    let startedCount = this.#startedWorkerCount;
    while (startedCount < this.#terminators.size && !hasTimedOut) {
      await Atomics.waitAsync(this.#queue, TaskQueue.STARTED_WORKER_COUNT, startedCount).value;
      startedCount = this.#startedWorkerCount;
    }
    clearTimeout(timer);
    return startedCount;
  }

  /** Runs tasks 0 to `taskCount` − 1. The calling thread runs `callerTask` first, then any unclaimed tasks. */
  runJob(
    taskFunction: TaskFunction,
    jobAddress: number,
    taskCount: number,
    threadCount: number,
    callerTask?: () => void,
  ): void {
    const queue = this.#queue;
    const startTime = performance.now();
    queue[TaskQueue.TASK_COUNT] = taskCount;
    queue[TaskQueue.JOB_ADDRESS] = jobAddress;
    queue[TaskQueue.BINARY_ADDRESS] = taskFunction.binary.byteOffset;
    queue[TaskQueue.BINARY_BYTE_LENGTH] = taskFunction.binary.length;
    queue[TaskQueue.EXPORT_INDEX] = taskFunction.exportIndex;
    queue[TaskQueue.PENDING_TASK_COUNT] = taskCount;
    Atomics.store(queue, TaskQueue.CLAIM_STATE, (threadCount << TaskQueue.TASK_COUNT_BITS) | taskCount);
    Atomics.notify(queue, TaskQueue.CLAIM_STATE);
    try {
      callerTask?.();
      for (let taskIndex = TaskQueue.claimTask(queue, 0); taskIndex >= 0; taskIndex = TaskQueue.claimTask(queue, 0)) {
        taskFunction.rawFunction(jobAddress, taskIndex, 0);
        TaskQueue.finishTask(queue);
      }
      this.#waitForWorkers(performance.now() - startTime);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** A blocked thread receives no exit event, so a killed worker is detected only by a task timeout. */
  #waitForWorkers(callerElapsedMs: number): void {
    const queue = this.#queue;
    // Counts polls instead of reading the clock, so that a suspended process does not trigger the timeout.
    let remainingPollCount = (WORKER_TIMEOUT_MS + 20 * callerElapsedMs) / POLL_INTERVAL_MS;
    let pendingTaskCount = Atomics.load(queue, TaskQueue.PENDING_TASK_COUNT);
    for (
      ;
      pendingTaskCount > 0 && remainingPollCount > 0;
      pendingTaskCount = Atomics.load(queue, TaskQueue.PENDING_TASK_COUNT)
    ) {
      if (!TaskQueue.waitForChange(queue, TaskQueue.PENDING_TASK_COUNT, pendingTaskCount, POLL_INTERVAL_MS))
        remainingPollCount--;
    }
    if (pendingTaskCount > 0 || Atomics.load(queue, TaskQueue.FAILED_FLAG)) {
      throw new ShrinkfitError(
        "RUNTIME_FAILURE",
        "A worker thread failed or was killed during the fit. Fit again, or pass { threads: 1 }.",
      );
    }
  }

  /** Terminates the workers. */
  close(): void {
    this.isClosed = true;
    Atomics.store(this.#queue, TaskQueue.CLOSED_FLAG, 1);
    Atomics.store(this.#queue, TaskQueue.CLAIM_STATE, 0);
    Atomics.notify(this.#queue, TaskQueue.CLAIM_STATE);
    for (const terminate of this.#terminators.values()) terminate();
  }
}
