/** Named arrays and numbers. Peers receive identical bytes. */
export type Data = Record<string, Float64Array | Int32Array | number>;

/** A native library's implementation of a case: a function in a script under bench/peers. */
export interface Peer {
  readonly name: string;
  /** A file name in bench/peers, ending in .py or .R. */
  readonly script: string;
  /** The function in that script to run. */
  readonly entry: string;
}

/** One benchmark. Each file in bench/cases exports an array of them as `cases`. */
export interface Case<Input extends Data = Data, Result = unknown> {
  readonly name: string;
  /** The target speedup of shrinkfit over the fastest peer. */
  readonly targetSpeedup?: number;
  readonly peers: readonly Peer[];
  /** Generates the input. Not timed. `seed` is --seed, by default 1; `scale` multiplies the row count. */
  generateData(seed: number, scale: number): Input;
  /** Converts the input to shrinkfit's types (not timed), and returns the public API call to time. */
  prepare(data: Input): (options: { threads?: number }) => Result;
  /** The objective or test loss, computed as the peers compute it. Not timed. */
  computeLoss(result: Result, data: Input): number;
}

/** Infers a case's types. */
export function defineCase<Input extends Data, Result>(definition: Case<Input, Result>): Case {
  return definition as unknown as Case;
}
