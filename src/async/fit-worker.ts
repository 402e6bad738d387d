// The entry point of a fit worker. The build embeds it, with the estimators, as a string.
import type { Progress } from "../core/progress.ts";
import { type AnyFunction, captureTask, runFitAsync } from "../runtime/fit-runner.ts";
import { connectToParent } from "../runtime/platform.ts";
import { isTaskFunction } from "./built-ins.ts";
import { type Attachment, decodeValue, type Encoded, encodeError, encodeValue } from "./message-codec.ts";
import type { WorkerRequest, WorkerResponse } from "./messages.ts";

let receivedAttachments: Attachment[] = [];
let resolveProgressReply: (shouldContinue: boolean) => void;

function requestProgressReply(progress: Progress): Promise<boolean> {
  return new Promise((resolve) => {
    resolveProgressReply = resolve;
    postResponse({ type: "progress", progress });
  });
}

async function runEstimator(estimator: AnyFunction, args: readonly unknown[]): Promise<unknown> {
  if (!isTaskFunction(estimator)) return Reflect.apply(estimator, undefined, args);
  return runFitAsync(captureTask(estimator, args), {
    runEstimator,
    callProgress: async (onProgress, progress) => onProgress?.(progress),
  });
}

async function runCall(call: Encoded): Promise<void> {
  const inputAttachments = receivedAttachments;
  receivedAttachments = [];
  try {
    const [estimator, args] = decodeValue(call, inputAttachments, requestProgressReply) as [AnyFunction, unknown[]];
    const arrays: Attachment[] = [];
    const result = encodeValue(await runEstimator(estimator, args), arrays, false);
    // Copies are transferred, which costs the receiving thread nothing. An original may be a view, or be cached.
    const attachments = arrays.map((array) => (ArrayBuffer.isView(array) ? array.slice() : array));
    const buffers = attachments.flatMap((array) => (ArrayBuffer.isView(array) ? [array.buffer as ArrayBuffer] : []));
    postResponse({ type: "result", result, attachments }, buffers);
  } catch (error) {
    postResponse({ type: "error", error: encodeError(error) });
  }
}

function handleRequest(request: WorkerRequest): void {
  if (request.type === "fit") void runCall(request.call);
  else if (request.type === "progressReply") resolveProgressReply(request.shouldContinue);
  else if (request.index in receivedAttachments)
    for (const item of request.piece) (receivedAttachments[request.index] as unknown[]).push(item);
  else receivedAttachments[request.index] = request.piece;
}

const postResponse = connectToParent<WorkerRequest, WorkerResponse>(handleRequest);
