// Fits are generators that yield requests. The runner answers them, so it alone calls `onProgress` and decides interruption.
import { ShrinkfitError } from "../core/errors.ts";
import type { FitStatus, Progress, ProgressCallback } from "../core/progress.ts";

/** A function of any signature. */
export type AnyFunction = (...args: never) => unknown;

type FitRequest =
  | { readonly type: "progress"; readonly progress: Progress; readonly isLastStep: boolean }
  | { readonly type: "nestedFit"; readonly estimator: AnyFunction; readonly args: readonly unknown[] }
  | { readonly type: "status"; readonly warnings: readonly string[] }
  | { readonly type: "hasProgressCallback" };

/** A fit, or a stage of one. It yields only through `yield*` of another task or of this module's request functions. */
export type FitTask<Result> = Generator<FitRequest, Result, unknown>;

/**
 * Reports a completed step, and returns whether to continue. On false, the task finishes with its partial result.
 * Pass `isLastStep` where a fit can end before `total`, or continue after it: a stop at the last step interrupts nothing.
 */
export function* reportProgress(
  progress: Progress,
  isLastStep: boolean = progress.completed >= progress.total,
): FitTask<boolean> {
  return (yield { type: "progress", progress, isLastStep }) as boolean;
}

/** Calls another estimator, which may be a user's function. An interrupted result marks this fit as interrupted too. */
export function* runNestedFit<Arguments extends readonly unknown[], Result>(
  estimator: (...args: Arguments) => Result,
  ...args: Arguments
): FitTask<Result> {
  return (yield { type: "nestedFit", estimator, args }) as Result;
}

/** The status for the fitted result: `warnings`, preceded by the runner's if `onProgress` interrupted the fit. */
export function* getFitStatus(warnings: readonly string[] = []): FitTask<FitStatus> {
  return (yield { type: "status", warnings }) as FitStatus;
}

/** Whether progress is observed. If not, a task may compute many steps in one kernel call. */
export function* hasProgressCallback(): FitTask<boolean> {
  return (yield { type: "hasProgressCallback" }) as boolean;
}

function formatInterruptionWarning({ stage, completed, total }: Progress): string {
  return (
    `onProgress returned false after ${completed} of at most ${total} ${stage}, which interrupted the fit. ` +
    "The result is partial; return any other value to continue."
  );
}

/** Runs one step of a task, and converts the engine's error for a failed array allocation to TOO_LARGE. */
function withAllocationCheck<Result>(runStep: () => Result): Result {
  try {
    return runStep();
  } catch (cause) {
    if ((cause as Error)?.name !== "RangeError" || !/allocation failed|out of memory/i.test((cause as Error).message))
      throw cause;
    throw new ShrinkfitError(
      "TOO_LARGE",
      "This fit needs more memory, but the system allocation failed. Use fewer rows, columns or classes.",
      { cause },
    );
  }
}

/** Tracks the interruption of one fit. A driver calls `onProgress` and nested estimators, and passes on their results. */
class FitState {
  shouldContinue = true;
  #isInterrupted = false;
  #warnings: readonly string[] = [];
  readonly #isObserved: boolean;

  constructor(isObserved: boolean) {
    this.#isObserved = isObserved;
  }

  createResponse(request: FitRequest, callResult: unknown): unknown {
    switch (request.type) {
      case "progress":
        this.shouldContinue &&= callResult !== false;
        if (!this.shouldContinue && !request.isLastStep && this.#warnings.length === 0) {
          this.#isInterrupted = true;
          this.#warnings = [formatInterruptionWarning(request.progress)];
        }
        return this.shouldContinue;
      case "nestedFit":
        this.#isInterrupted ||= (callResult as Partial<FitStatus> | undefined)?.isInterrupted === true;
        return callResult;
      case "status":
        return {
          warnings: Object.freeze([...this.#warnings, ...request.warnings]),
          isInterrupted: this.#isInterrupted,
        };
      case "hasProgressCallback":
        return this.#isObserved;
    }
  }
}

/** A task that has not started, and the options that its public function passes to {@link runFit}. */
export interface CapturedTask {
  readonly task: FitTask<unknown>;
  readonly options?: { readonly onProgress?: ProgressCallback };
}

let isCapturing = false;

/** The task of `estimator(...args)`, not yet started. The body of `estimator` must be a single {@link runFit} call. */
export function captureTask(estimator: AnyFunction, args: readonly unknown[]): CapturedTask {
  isCapturing = true;
  try {
    return Reflect.apply(estimator, undefined, args);
  } finally {
    isCapturing = false;
  }
}

/**
 * Runs a task to completion on the calling thread. The task validates `options` before its first request.
 * Without `options`, the task runs unobserved, as an auxiliary solve inside another fit should.
 */
export function runFit<Result>(task: FitTask<Result>, options?: { readonly onProgress?: ProgressCallback }): Result {
  if (isCapturing) return { task, options } satisfies CapturedTask as Result;
  const state = new FitState(options?.onProgress !== undefined);
  let step = withAllocationCheck(() => task.next());
  while (!step.done) {
    const request = step.value;
    let callResult: unknown;
    try {
      if (request.type === "nestedFit") callResult = Reflect.apply(request.estimator, undefined, request.args);
      if (request.type === "progress" && state.shouldContinue)
        callResult = options?.onProgress?.({ ...request.progress });
    } catch (error) {
      // Throwing into the task runs its `catch` clauses and disposes of its workspaces.
      step = task.throw(error);
      continue;
    }
    step = withAllocationCheck(() => task.next(state.createResponse(request, callResult)));
  }
  return step.value;
}

/** How {@link runFitAsync} makes the calls that a task requests. */
export interface AsyncFitHost {
  runEstimator(estimator: AnyFunction, args: readonly unknown[]): Promise<unknown>;
  callProgress(onProgress: ProgressCallback | undefined, progress: Progress): Promise<unknown>;
  /** Makes the task report each step even without `onProgress`. */
  readonly observesEveryStep?: boolean;
}

/** {@link runFit}, with the task suspended while `host` makes a call. */
export async function runFitAsync({ task, options }: CapturedTask, host: AsyncFitHost): Promise<unknown> {
  const state = new FitState(host.observesEveryStep || options?.onProgress !== undefined);
  let step = withAllocationCheck(() => task.next());
  while (!step.done) {
    const request = step.value;
    let callResult: unknown;
    try {
      if (request.type === "nestedFit") callResult = await host.runEstimator(request.estimator, request.args);
      if (request.type === "progress" && state.shouldContinue)
        callResult = await host.callProgress(options?.onProgress, { ...request.progress });
    } catch (error) {
      step = task.throw(error);
      continue;
    }
    step = withAllocationCheck(() => task.next(state.createResponse(request, callResult)));
  }
  return step.value;
}
