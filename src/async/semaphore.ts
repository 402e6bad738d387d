/** Limits how many asynchronous operations run at once. Waiting operations start in order. */
export class Semaphore {
  #freeCount: number;
  readonly #waiters = new Set<() => void>();

  constructor(capacity: number) {
    this.#freeCount = capacity;
  }

  /** Waits for a permit, which disposal releases. An abort while waiting rejects with the signal's reason. */
  async acquire(signal: AbortSignal): Promise<Disposable> {
    signal.throwIfAborted();
    if (this.#freeCount > 0) this.#freeCount--;
    else await this.#waitForRelease(signal);
    return { [Symbol.dispose]: () => this.#release() };
  }

  #waitForRelease(signal: AbortSignal): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const cancelWait = (): void => {
      this.#waiters.delete(resolve);
      reject(signal.reason);
    };
    this.#waiters.add(resolve);
    signal.addEventListener("abort", cancelWait);
    return promise.finally(() => signal.removeEventListener("abort", cancelWait));
  }

  #release(): void {
    const [resolveWaiter] = this.#waiters;
    if (this.#waiters.delete(resolveWaiter)) resolveWaiter();
    else this.#freeCount++;
  }
}
