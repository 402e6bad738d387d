// Converts models and their outputs to JSON data. Shared by the recording script and the test.

/** The methods whose results are recorded, where a model has them. All but `importance` take the input rows. */
export const METHOD_NAMES = [
  "predict",
  "predictProbability",
  "predictDistribution",
  "predictScores",
  "predictInterval",
  "contributions",
  "transform",
  "importance",
];

/** A deep JSON copy of `value`. Matrices and tables become rows; other objects keep only `propertyNames`. */
export function toSnapshot(value: unknown, propertyNames: readonly string[]): unknown {
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value !== "object" || value === null) return value;
  const convert = (item: unknown): unknown => toSnapshot(item, propertyNames);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value as ArrayLike<unknown>, convert);
  if (value instanceof Date) return value.toISOString();
  if ("names" in value && "toJSON" in value && "numbers" in value) return JSON.parse(JSON.stringify(value));
  for (const name of ["toDense", "toRows"]) {
    if (name in value) return convert(Reflect.get(value, name).call(value));
  }
  const entries = propertyNames.map((name) => [name, Reflect.get(value, name)]);
  return Object.fromEntries(
    entries
      .filter(([, property]) => property !== undefined && typeof property !== "function")
      .map(([name, property]) => [name, convert(property)]),
  );
}

/** Calls a method of {@link METHOD_NAMES}. Per-class methods get the last class, and the others get `options`. */
export function callMethod(model: object, methodName: string, input: unknown, options?: object): unknown {
  const lastClass = Reflect.get(model, "classes")?.at(-1);
  const argumentsByMethod: Record<string, unknown[]> = {
    importance: [],
    transform: [input],
    contributions: lastClass === undefined ? [input, options] : [input, lastClass, options],
    predictProbability: [input, lastClass, options],
  };
  return Reflect.get(model, methodName).apply(model, argumentsByMethod[methodName] ?? [input, options]);
}
