import { formatValue, ShrinkfitError } from "../core/errors.ts";
import type { ProgressCallback } from "../core/progress.ts";
import type { Model, ModelOfFamily, Target } from "../model/types.ts";
import { type AnyFunction, captureTask, runFitAsync } from "../runtime/fit-runner.ts";
import { yieldToEventLoop } from "../runtime/platform.ts";
import type { Input } from "../table/input.ts";
import type {
  gridSearch,
  ParameterSpace,
  RandomSearchOptions,
  randomSearch,
  Search,
  Tunable,
} from "../validation/search.ts";
import { hasTransferableResult, isTaskFunction } from "./built-ins.ts";
import { type Attachment, encodeValue, NotTransferableError } from "./message-codec.ts";
import { Semaphore } from "./semaphore.ts";
import { runOnWorker } from "./worker-client.ts";

/** The option that {@link fitAsync} adds to those of the estimator. */
export interface AsyncOptions {
  /** An abort stops the fit, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** The parameters of an estimator, with {@link AsyncOptions} added to the last, its options. */
export type AsyncArguments<Arguments extends readonly unknown[]> =
  Required<Arguments> extends readonly [...infer Leading, infer Options]
    ? Arguments | [...Leading, options: Options & AsyncOptions]
    : Arguments;

/** Workspaces form a stack, so at most one task is suspended on the calling thread. */
let callingThreadPermit: Semaphore | undefined;

/** Runs on a worker if everything can be sent there. Otherwise steps the task here, and tries each nested fit again. */
async function runEstimator(
  estimator: AnyFunction,
  args: readonly unknown[],
  signal: AbortSignal,
  hasPermit: boolean,
): Promise<unknown> {
  signal.throwIfAborted();
  if (!isTaskFunction(estimator)) {
    await yieldToEventLoop();
    signal.throwIfAborted();
    return Reflect.apply(estimator, undefined, args);
  }
  if (hasTransferableResult(estimator)) {
    try {
      const attachments: Attachment[] = [];
      const call = encodeValue([estimator, args], attachments, true);
      const { onProgress } = (args.at(-1) ?? {}) as { onProgress?: ProgressCallback };
      return await runOnWorker(call, attachments, onProgress, signal);
    } catch (error) {
      if (!(error instanceof NotTransferableError)) throw error;
    }
  }
  callingThreadPermit ??= new Semaphore(1);
  using _permit = hasPermit ? undefined : await callingThreadPermit.acquire(signal);
  return await runFitAsync(captureTask(estimator, args), {
    runEstimator: (nestedEstimator, nestedArgs) => runEstimator(nestedEstimator, nestedArgs, signal, true),
    async callProgress(onProgress, progress) {
      const shouldContinue = onProgress?.(progress) !== false;
      await yieldToEventLoop();
      signal.throwIfAborted();
      return shouldContinue;
    },
    observesEveryStep: true,
  });
}

/**
 * `estimator(...args)` on a worker thread, with a bit-identical result. Takes any estimator, pipeline or search, and
 * `signal` among its options. A user's function runs on the calling thread. Do not modify the data until it settles.
 */
export function fitAsync<Options, Result extends Model, const Family extends string | undefined = undefined>(
  estimator: (x: Input, y: never, options: Options) => Result,
  x: Input,
  y: Target,
  options?: NoInfer<NonNullable<Options>> & AsyncOptions & { readonly family?: Family },
): Promise<ModelOfFamily<Result, NonNullable<Options>, Family>>;
/** `gridSearch` or `randomSearch` on a worker thread, with the same arguments. */
export function fitAsync<Parameters, Fitted extends Model, const Family extends string | undefined = undefined>(
  search: typeof gridSearch | typeof randomSearch,
  estimator: Tunable<Parameters, Fitted>,
  space: ParameterSpace<Parameters> & { readonly family?: readonly Family[] },
  x: Input,
  y: Target,
  options?: RandomSearchOptions & AsyncOptions,
): Promise<Search<NonNullable<Parameters>, ModelOfFamily<Fitted, NonNullable<Parameters>, Family>>>;
/** A cross-validation, a path or a fit of moments on a worker thread, with the same arguments. */
export function fitAsync<Arguments extends readonly unknown[], Result>(
  estimator: (...args: Arguments) => Result,
  ...args: NoInfer<AsyncArguments<Arguments>>
): Promise<Result>;
export async function fitAsync<Arguments extends readonly unknown[], Result>(
  estimator: (...args: Arguments) => Result,
  ...args: NoInfer<AsyncArguments<Arguments>>
): Promise<Result> {
  if (typeof estimator !== "function") {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `fitAsync(estimator, x, y): estimator must be a function, such as fitLasso; got ${formatValue(estimator)}.`,
    );
  }
  const estimatorArgs: unknown[] = [...args];
  let signal = new AbortController().signal;
  if (args.length > 1 && Object.hasOwn(args.at(-1) ?? {}, "signal")) {
    const { signal: userSignal = signal, ...options } = estimatorArgs.pop() as AsyncOptions;
    if (!(userSignal instanceof AbortSignal))
      throw new ShrinkfitError(
        "INVALID_OPTION",
        `fitAsync: signal must be an AbortSignal; got ${formatValue(userSignal)}.`,
      );
    // A dependent signal keeps the listeners of concurrent fits off the caller's.
    signal = AbortSignal.any([userSignal]);
    estimatorArgs.push(options);
  }
  const result = await runEstimator(estimator as unknown as AnyFunction, estimatorArgs, signal, false);
  signal.throwIfAborted();
  return result as Result;
}
