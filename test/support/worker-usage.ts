import { CLAIM_STATE, PENDING_TASK_COUNT, TASK_COUNT_BITS } from "../../src/runtime/task-queue.ts";

/**
 * Whether worker threads run any of a fit's tasks. A worker that fails to start changes no result, so this compares the
 * tasks that the calling thread enqueues with those it finishes itself. Retries, in case the machine is under load.
 */
export function usesWorkerThreads(fit: () => unknown): boolean {
  const { store, sub } = Atomics;
  let workerTaskCount = 0;
  Object.assign(Atomics, {
    store(queue: Int32Array, wordIndex: number, value: number) {
      if (wordIndex === CLAIM_STATE) workerTaskCount += value % 2 ** TASK_COUNT_BITS;
      return store(queue, wordIndex, value);
    },
    sub(queue: Int32Array, wordIndex: number, value: number) {
      if (wordIndex === PENDING_TASK_COUNT) workerTaskCount--;
      return sub(queue, wordIndex, value);
    },
  });
  for (let attempt = 0; attempt < 50 && workerTaskCount === 0; attempt++) fit();
  Object.assign(Atomics, { store, sub });
  return workerTaskCount > 0;
}
