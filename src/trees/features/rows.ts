// The rows whose features are encoded for a tree model.
import type { TrainingData } from "../../model/training-data.ts";
import type { Features } from "../../table/input.ts";

/** The training rows, followed by any validation rows that the caller passed separately. */
export interface FeatureRows {
  /** Text columns keep their input codes: read them with `readLevels`. */
  readonly training: TrainingData;
  readonly validation?: Features;
  /** The total of both. */
  readonly rowCount: number;
}

/** Concatenates two arrays into one of the type of `first`. */
export function concatenateArrays<Values extends Int32Array | Float64Array>(
  first: Values,
  second: ArrayLike<number>,
): Values {
  const result = new (first.constructor as new (length: number) => Values)(first.length + second.length);
  result.set(first);
  result.set(second, first.length);
  return result;
}
