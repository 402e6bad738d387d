// The entry point of a pool thread. The build embeds it as a string, so that starting a thread needs no file.

import { getNodeModule } from "./platform.ts";
import * as TaskQueue from "./task-queue.ts";

/** The only message that a worker receives. */
export interface WorkerData {
  readonly memory: WebAssembly.Memory;
  readonly threadIndex: number;
}

function runWorkerLoop({ memory, threadIndex }: WorkerData): void {
  const queue = new Int32Array(memory.buffer, 0, TaskQueue.QUEUE_WORD_COUNT);
  const kernels = new Map<number, TaskQueue.RawFunction[]>();

  function instantiateKernel(address: number): TaskQueue.RawFunction[] {
    const binary = new Uint8Array(memory.buffer, address, queue[TaskQueue.BINARY_BYTE_LENGTH]).slice();
    // Only the calling thread starts jobs, so a worker's runParallelTasks is never called.
    const imports = { env: { memory }, parallel: { runParallelTasks: (): void => {} } };
    const instance = new WebAssembly.Instance(new WebAssembly.Module(binary), imports);
    return Object.values(instance.exports) as TaskQueue.RawFunction[];
  }

  function getTaskFunction(): TaskQueue.RawFunction {
    const functions = kernels.getOrInsertComputed(queue[TaskQueue.BINARY_ADDRESS], instantiateKernel);
    return functions[queue[TaskQueue.EXPORT_INDEX]];
  }

  Atomics.add(queue, TaskQueue.STARTED_WORKER_COUNT, 1);
  Atomics.notify(queue, TaskQueue.STARTED_WORKER_COUNT);
  for (;;) {
    const claimState = Atomics.load(queue, TaskQueue.CLAIM_STATE);
    if (Atomics.load(queue, TaskQueue.CLOSED_FLAG)) return;
    const taskIndex = TaskQueue.claimTask(queue, threadIndex);
    if (taskIndex < 0) {
      if (!TaskQueue.hasClaimableTask(claimState, threadIndex))
        TaskQueue.waitForChange(queue, TaskQueue.CLAIM_STATE, claimState);
      continue;
    }
    try {
      getTaskFunction()(queue[TaskQueue.JOB_ADDRESS], taskIndex, threadIndex);
    } catch {
      Atomics.store(queue, TaskQueue.FAILED_FLAG, 1);
    }
    TaskQueue.finishTask(queue);
  }
}

const workerThreads = getNodeModule("node:worker_threads");
if (workerThreads) runWorkerLoop(workerThreads.workerData);
else self.onmessage = (event: MessageEvent<WorkerData>) => runWorkerLoop(event.data);
