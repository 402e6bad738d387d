import type { Worker } from "node:worker_threads";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import type { Kernel, Task } from "../../src/runtime/kernel-types.ts";
import { CLAIM_STATE, hasClaimableTask } from "../../src/runtime/task-queue.ts";
import { openWorkspace } from "../../src/runtime/workspace.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createSampleFits } from "../support/sample-fits.ts";
import { usesWorkerThreads } from "../support/worker-usage.ts";

// biome-ignore format: a line for each section of the module
const FAULTY_MODULE = [
  0, 97, 115, 109, 1, 0, 0, 0,
  1, 4, 1, 0x60, 0, 0, // One type, without arguments or results,
  3, 3, 2, 0, 0, // for two functions,
  7, 15, 2, 4, ...Buffer.from("spin"), 0, 0, 4, ...Buffer.from("trap"), 0, 1, // exported by these names:
  10, 13, 2, 7, 0, 0x03, 0x40, 0x0c, 0, 0x0b, 0x0b, 3, 0, 0x00, 0x0b, // an infinite loop, and "unreachable".
];
const faultyKernel: Kernel<Record<"spin" | "trap", Task<object>>> = {
  binary: Uint8Array.from(FAULTY_MODULE).toBase64(),
};

const fitAndSerialize = (options?: object): string =>
  JSON.stringify(createSampleFits(shrinkfit, 20_000)["boosted regressor"]({ threads: 2, ...options }));
const expected = fitAndSerialize({ threads: 1 });

/** Submits one faulty task, and calls `onClaimed` once a worker has claimed it. */
function runOnWorker(name: "spin" | "trap", onClaimed?: () => void): void {
  using workspace = openWorkspace({ threads: 2 });
  const queue = new Int32Array(workspace.allocateFloat64(0).buffer, 0, CLAIM_STATE + 1);
  workspace.runParallel(
    workspace.loadKernel(faultyKernel)[name],
    workspace.createStruct({ fields: "funused" }, {}),
    1,
    () => {
      while (hasClaimableTask(Atomics.load(queue, CLAIM_STATE), 1));
      onClaimed?.();
    },
  );
}

const expectRuntimeFailure = (action: () => void): void => expectShrinkfitError(action, "RUNTIME_FAILURE");

function expectRecovery(): void {
  vi.restoreAllMocks();
  expect(fitAndSerialize()).toBe(expected);
  expect(usesWorkerThreads(fitAndSerialize)).toBe(true);
}

/** Starts the pool's worker, and returns it. */
async function startWorker(): Promise<Worker> {
  // Flushes the pending "worker" events of earlier workers.
  await new Promise(setImmediate);
  const workerPromise = new Promise<Worker>((resolve) => process.once("worker", resolve));
  {
    using _workspace = openWorkspace({ threads: 2 });
  }
  return workerPromise;
}

// A failure closes the pool, so each test starts with a new memory and no threads.
beforeEach(() => expectRuntimeFailure(() => runOnWorker("trap")));
afterEach(() => void vi.restoreAllMocks());

it("recovers from a task that fails on a worker", expectRecovery);

it("times out and throws when a worker is killed during a task", async () => {
  const worker = await startWorker();
  vi.spyOn(Atomics, "wait").mockReturnValue("timed-out");
  expectRuntimeFailure(() => runOnWorker("spin", () => void worker.terminate()));
  expectRecovery();
});

it("replaces a worker that is killed between fits", async () => {
  await (await startWorker()).terminate();
  expectRecovery();
});

it("runs every task on the calling thread when workers cannot start", () => {
  const workerThreads = process.getBuiltinModule("node:worker_threads");
  const workerSpy = vi.spyOn(workerThreads, "Worker").mockImplementation(function throwError() {
    throw new Error("Threads are forbidden.");
  });
  expect(fitAndSerialize()).toBe(expected);
  expect(workerSpy).toHaveBeenCalled();
  expectRecovery();
});

it("starts no thread for a small fit", () => {
  const workerSpy = vi.spyOn(process.getBuiltinModule("node:worker_threads"), "Worker");
  for (const fitSmallModel of Object.values(createSampleFits(shrinkfit, 100))) fitSmallModel();
  expect(workerSpy).not.toHaveBeenCalled();
});

it.each([
  ["create", () => vi.spyOn(WebAssembly, "Memory")],
  ["grow", () => vi.spyOn(WebAssembly.Memory.prototype, "grow")],
])("throws TOO_LARGE when the system fails to %s the memory", (_, createSpy) => {
  createSpy().mockImplementation(function throwError() {
    throw new RangeError("Out of memory");
  });
  expectShrinkfitError(fitAndSerialize, "TOO_LARGE", "allocation");
  expectRecovery();
});
