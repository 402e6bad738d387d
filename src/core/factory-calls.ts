// A closure cannot be sent to another thread, but the call that created it can be repeated there.

/** A call of the public function `name`. */
export interface FactoryCall {
  readonly name: string;
  readonly args: readonly unknown[];
}

const factoryCalls = new WeakMap<object, FactoryCall>();

/** Records that the public function `name` returned `result`, a step or an estimator, for `args`. Returns `result`. */
export function recordFactoryCall<Result extends object>(name: string, args: unknown[], result: Result): Result {
  // Later changes to an options object must not reach the repeated call.
  const copiedArgs = args.map((value) => (value?.constructor === Object ? { ...value } : value));
  factoryCalls.set(result, { name, args: copiedArgs });
  return result;
}

/** The recorded call that created `value`, if any. */
export function getFactoryCall(value: object): FactoryCall | undefined {
  return factoryCalls.get(value);
}
