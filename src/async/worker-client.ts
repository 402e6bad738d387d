// Runs one call on a fit worker: sends the data in pieces, relays progress, and reuses or terminates the worker.
import { ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import type { ProgressCallback } from "../core/progress.ts";
import { type MessageWorker, scheduleUnrefTimeout, startMessageWorker, yieldToEventLoop } from "../runtime/platform.ts";
import { fitWorkerSource } from "./fit-worker.generated.ts";
import { type Attachment, decodeError, decodeValue, type Encoded, NotTransferableError } from "./message-codec.ts";
import type { WorkerRequest, WorkerResponse } from "./messages.ts";
import { Semaphore } from "./semaphore.ts";

type FitWorker = MessageWorker<WorkerRequest, WorkerResponse>;

const IDLE_TIMEOUT_MS = 5000;
/** The calling thread copies data for about this long between turns of its event loop. */
const TIME_SLICE_MS = 4;
const TYPED_PIECE_LENGTH = 2 ** 17;
const PIECE_CELL_COUNT = 2 ** 13;

/** Each idle worker, with the function that cancels its termination. */
const idleWorkers = new Map<FitWorker, () => void>();
let workerPermits: Semaphore | undefined;

function takeWorker(): FitWorker {
  for (const [worker, cancelTermination] of idleWorkers) {
    cancelTermination();
    idleWorkers.delete(worker);
    worker.setKeepAlive(true);
    return worker;
  }
  try {
    return startMessageWorker(fitWorkerSource);
  } catch (cause) {
    throw createWorkerError(cause);
  }
}

function releaseWorker(worker: FitWorker): void {
  const removeWorker = (): void => {
    idleWorkers.delete(worker);
    worker.terminate();
  };
  worker.setListeners(() => {}, removeWorker);
  worker.setKeepAlive(false);
  idleWorkers.set(worker, scheduleUnrefTimeout(IDLE_TIMEOUT_MS, removeWorker));
}

function createWorkerError(cause: unknown): ShrinkfitError {
  return new ShrinkfitError(
    "RUNTIME_FAILURE",
    "fitAsync: the worker thread could not start, or exited during the fit. In a page, add blob: to the " +
      "Content-Security-Policy's worker-src; under Node's permission model, pass --allow-worker.",
    { cause },
  );
}

/** A row in a form that structured cloning preserves. Cloning a view would copy its whole buffer. */
function toCloneableRow(row: unknown): unknown {
  return ArrayBuffer.isView(row) ? (row as Float64Array).slice() : row;
}

/** Sends one attachment, and yields after each piece. */
function* sendAttachment(worker: FitWorker, index: number, array: Attachment): Generator<void> {
  if (ArrayBuffer.isView(array)) {
    const copy = new (array.constructor as Float64ArrayConstructor)(array.length);
    for (let start = 0; start < array.length; start += TYPED_PIECE_LENGTH)
      yield copy.set(array.subarray(start, start + TYPED_PIECE_LENGTH), start);
    return worker.post({ type: "attachment", index, piece: copy }, [copy.buffer]);
  }
  const [firstRow] = array;
  const rowWidth = isList(firstRow)
    ? firstRow.length
    : typeof firstRow === "object"
      ? Object.keys(firstRow ?? {}).length
      : 1;
  const pieceLength = Math.ceil(PIECE_CELL_COUNT / Math.max(1, rowWidth));
  for (let start = 0; start === 0 || start < array.length; start += pieceLength) {
    const piece = array.slice(start, start + pieceLength).map(toCloneableRow);
    try {
      worker.post({ type: "attachment", index, piece });
    } catch (cause) {
      throw new NotTransferableError("The rows have a value that cannot be cloned.", { cause });
    }
    yield;
  }
}

async function sendCall(
  worker: FitWorker,
  call: Encoded,
  attachments: Attachment[],
  signal: AbortSignal,
): Promise<void> {
  let sliceEndTime = performance.now() + TIME_SLICE_MS;
  for (const [index, array] of attachments.entries()) {
    for (const _ of sendAttachment(worker, index, array)) {
      if (performance.now() < sliceEndTime) continue;
      await yieldToEventLoop();
      signal.throwIfAborted();
      sliceEndTime = performance.now() + TIME_SLICE_MS;
    }
  }
  worker.post({ type: "fit", call });
}

/** Runs `call`, the encoding of `[estimator, args]`, on a worker. At most one worker per core runs at a time. */
export async function runOnWorker(
  call: Encoded,
  attachments: Attachment[],
  onProgress: ProgressCallback | undefined,
  signal: AbortSignal,
): Promise<unknown> {
  workerPermits ??= new Semaphore(navigator.hardwareConcurrency);
  using _permit = await workerPermits.acquire(signal);
  signal.throwIfAborted();
  const worker = takeWorker();
  const { promise, resolve, reject } = Promise.withResolvers<Exclude<WorkerResponse, { type: "progress" }>>();
  const abortFit = (): void => reject(signal.reason);

  function handleResponse(response: WorkerResponse): void {
    if (signal.aborted) return;
    try {
      if (response.type !== "progress") resolve(response);
      else worker.post({ type: "progressReply", shouldContinue: onProgress?.(response.progress) !== false });
    } catch (error) {
      reject(error);
    }
  }

  signal.addEventListener("abort", abortFit);
  worker.setListeners(handleResponse, (cause) => reject(createWorkerError(cause)));
  sendCall(worker, call, attachments, signal).catch(reject);
  let response: Awaited<typeof promise>;
  try {
    response = await promise;
  } catch (error) {
    worker.terminate();
    throw error;
  } finally {
    signal.removeEventListener("abort", abortFit);
  }
  releaseWorker(worker);
  if (response.type === "error") throw decodeError(response.error);
  return decodeValue(response.result, response.attachments);
}
