interface NodeModules {
  "node:fs": typeof import("node:fs");
  "node:worker_threads": typeof import("node:worker_threads");
}

/** A built-in module of Node, Deno or Bun; undefined in a browser. Bundlers see no import, and so need no set-up. */
export function getNodeModule<Name extends keyof NodeModules>(name: Name): NodeModules[Name] | undefined {
  return globalThis.process?.getBuiltinModule?.(name) as NodeModules[Name] | undefined;
}

/** Whether this thread may share memory and block. In a browser that requires cross-origin isolation and a worker. */
export function supportsThreads(): boolean {
  if (getNodeModule("node:worker_threads")) return true;
  return globalThis.crossOriginIsolated === true && typeof Worker === "function" && typeof document === "undefined";
}

function startBlobWorker(source: string): Worker {
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const worker = new Worker(url);
  URL.revokeObjectURL(url);
  return worker;
}

/** Starts a thread that does not keep the process alive, and returns a function that terminates it. */
export function startThread(source: string, workerData: unknown, onExit: () => void): () => void {
  const workerThreads = getNodeModule("node:worker_threads");
  if (workerThreads) {
    // Inherited flags, such as a loader or --input-type, can kill a worker before it runs.
    const worker = new workerThreads.Worker(source, { eval: true, workerData, execArgv: [], env: {} });
    worker.on("error", onExit).on("exit", onExit).unref();
    return () => void worker.terminate();
  }
  const worker = startBlobWorker(source);
  worker.onerror = (event) => {
    event.preventDefault();
    onExit();
  };
  worker.postMessage(workerData);
  return () => worker.terminate();
}

/** A worker thread that exchanges messages with its parent. */
export interface MessageWorker<Request, Response> {
  post(request: Request, transfer?: ArrayBuffer[]): void;
  /** Replaces the listeners. `onFailure` is called if the worker throws or exits. */
  setListeners(onResponse: (response: Response) => void, onFailure: (cause: unknown) => void): void;
  /** Sets whether the worker keeps the process alive, as it does at first. */
  setKeepAlive(keepsAlive: boolean): void;
  terminate(): void;
}

/** Starts a worker whose `source` calls {@link connectToParent}. */
export function startMessageWorker<Request, Response>(source: string): MessageWorker<Request, Response> {
  let [onResponse, onFailure] = [(_response: Response): void => {}, (_cause: unknown): void => {}];
  const setListeners: MessageWorker<Request, Response>["setListeners"] = (...listeners) => {
    [onResponse, onFailure] = listeners;
  };
  const workerThreads = getNodeModule("node:worker_threads");
  if (workerThreads) {
    const worker = new workerThreads.Worker(source, { eval: true, execArgv: [], env: {} });
    worker.on("message", (response) => onResponse(response));
    for (const eventName of ["error", "messageerror", "exit"]) worker.on(eventName, (cause) => onFailure(cause));
    return {
      setListeners,
      post: (request, transfer) => worker.postMessage(request, transfer),
      setKeepAlive: (keepsAlive) => (keepsAlive ? worker.ref() : worker.unref()),
      terminate: () => void worker.terminate(),
    };
  }
  const worker = startBlobWorker(source);
  worker.onmessage = (event) => onResponse(event.data);
  worker.onerror = (event) => {
    event.preventDefault();
    onFailure(event.message);
  };
  return {
    setListeners,
    post: (request, transfer = []) => worker.postMessage(request, transfer),
    setKeepAlive: () => {},
    terminate: () => worker.terminate(),
  };
}

/** In a worker from {@link startMessageWorker}: listens to the parent, and returns the function that posts to it. */
export function connectToParent<Request, Response>(
  onRequest: (request: Request) => void,
): (response: Response, transfer?: ArrayBuffer[]) => void {
  const parentPort = getNodeModule("node:worker_threads")?.parentPort;
  if (parentPort) {
    parentPort.on("message", onRequest);
    return (response, transfer = []) => parentPort.postMessage(response, transfer);
  }
  self.onmessage = (event: MessageEvent<Request>) => onRequest(event.data);
  return (response, transfer) => self.postMessage(response, { transfer });
}

/** Resolves after pending timers and I/O callbacks have run. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => (globalThis.setImmediate ?? setTimeout)(() => resolve()));
}

/** Calls `callback` after `delayMs`, without keeping the process alive. Returns a function that cancels it. */
export function scheduleUnrefTimeout(delayMs: number, callback: () => void): () => void {
  const timer = setTimeout(callback, delayMs);
  // A browser's timer is a number, with no `unref`.
  timer.unref?.();
  return () => clearTimeout(timer);
}

/**
 * Triggers a garbage collection. V8's heuristics ignore shared memory, so without this a server that fits occasionally
 * accumulates gigabytes of it. They do count a plain buffer, whose untouched pages are never committed.
 */
export function requestGarbageCollection(): void {
  try {
    new ArrayBuffer(2 ** 28);
  } catch {
    // V8 runs a collection before it fails an allocation.
  }
}
