// The task queue: 32-bit words at the start of the shared memory, through which threads claim one job's tasks.

/** The unclaimed task count in the low 24 bits and the thread limit above, so one compare-exchange checks both. */
export const CLAIM_STATE = 0;
/** The number of unfinished tasks. On a separate cache line, because the calling thread spins on it. */
export const PENDING_TASK_COUNT = 16;
/** Set when a worker's task threw. */
export const FAILED_FLAG = 17;
/** Set when the workers should exit. */
export const CLOSED_FLAG = 18;
/** The number of workers that have started. */
export const STARTED_WORKER_COUNT = 19;
/** The number of tasks in the job. */
export const TASK_COUNT = 32;
/** The address of the job's struct. */
export const JOB_ADDRESS = 33;
/** The address of the kernel's binary. */
export const BINARY_ADDRESS = 34;
/** The length of the kernel's binary. */
export const BINARY_BYTE_LENGTH = 35;
/** The index of the task function among the kernel's exports. */
export const EXPORT_INDEX = 36;
/** The size of the queue in 32-bit words. */
export const QUEUE_WORD_COUNT = 64;
/** The number of bits in the claim state that count unclaimed tasks. */
export const TASK_COUNT_BITS = 24;

/** An unwrapped WebAssembly export: takes addresses and numbers, and returns a number. */
export type RawFunction = (...args: number[]) => number;

/** A fraction of a millisecond. Jobs often follow each other within that, and waking a sleeping thread takes as long. */
const SPIN_COUNT = 20_000;

/** Waits until the word at `wordIndex` differs from `value`. Returns false after `timeoutMs`. */
export function waitForChange(queue: Int32Array, wordIndex: number, value: number, timeoutMs?: number): boolean {
  for (let spin = 0; spin < SPIN_COUNT; spin++) if (Atomics.load(queue, wordIndex) !== value) return true;
  return Atomics.wait(queue, wordIndex, value, timeoutMs) !== "timed-out";
}

/** Whether `claimState` has an unclaimed task that thread `threadIndex` may run. */
export function hasClaimableTask(claimState: number, threadIndex: number): boolean {
  return (claimState & ((1 << TASK_COUNT_BITS) - 1)) > 0 && threadIndex < claimState >> TASK_COUNT_BITS;
}

/** Claims the next task and returns its index, or −1. The job's words are constant until claimed tasks finish. */
export function claimTask(queue: Int32Array, threadIndex: number): number {
  for (;;) {
    const claimState = Atomics.load(queue, CLAIM_STATE);
    if (!hasClaimableTask(claimState, threadIndex)) return -1;
    if (Atomics.compareExchange(queue, CLAIM_STATE, claimState, claimState - 1) === claimState) {
      return queue[TASK_COUNT] - (claimState & ((1 << TASK_COUNT_BITS) - 1));
    }
  }
}

/** Marks a claimed task as finished. */
export function finishTask(queue: Int32Array): void {
  if (Atomics.sub(queue, PENDING_TASK_COUNT, 1) === 1) Atomics.notify(queue, PENDING_TASK_COUNT);
}
