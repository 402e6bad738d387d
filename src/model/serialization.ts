// Serializes models as plain JSON data, and deserializes them with every field validated.

import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import { copyRareLevelMarks, getSavedLevels } from "../table/rare-levels.ts";
import type { Schema } from "../table/schema.ts";
import { isNumericArray } from "./array-codec.ts";
import { decodeBinary } from "./binary-format.ts";

/** A model as plain JSON data. */
export interface SavedModel {
  readonly kind: string;
  readonly version: number;
}

/** Numbers that JSON cannot represent are serialized as these strings. */
const SPECIAL_NUMBER_STRINGS: readonly unknown[] = ["NaN", "Infinity", "-Infinity", "-0"];

/** V8's limit on the length of a string. */
const MAX_STRING_LENGTH = 2 ** 29 - 24;
/** The JSON length of a typed array is estimated from one element in this many. */
const LENGTH_SAMPLE_STRIDE = 101;

let keepsTypedArrays = false;

/** A deep copy of `value` as JSON data. */
export function toJsonValue(value: unknown): unknown {
  if (typeof value === "number") return Object.is(value, -0) ? "-0" : Number.isFinite(value) ? value : String(value);
  if (typeof value !== "object" || value === null) return value;
  if (keepsTypedArrays && isNumericArray(value)) return value;
  if (isList(value)) return copyRareLevelMarks(value, Array.from(getSavedLevels(value), toJsonValue));
  if ("toJSON" in value && typeof value.toJSON === "function") return value.toJSON();
  const entries = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(entries.map(([name, field]) => [name, toJsonValue(field)]));
}

/** The saved data of `model`, in which numeric arrays are the model's own and must not be modified. */
export function serializeWithTypedArrays(model: { toJSON(): SavedModel }): SavedModel {
  const previousValue = keepsTypedArrays;
  keepsTypedArrays = true;
  try {
    // Another package's toJSON may leave nested models for JSON.stringify to convert.
    return toJsonValue(model.toJSON()) as SavedModel;
  } finally {
    keepsTypedArrays = previousValue;
  }
}

/** The approximate number of characters that the numeric arrays in `value` take as JSON. */
function estimateJsonLength(value: unknown): number {
  if (typeof value !== "object" || value === null || "toJSON" in value) return 0;
  let length = 0;
  if (isNumericArray(value)) {
    for (let index = LENGTH_SAMPLE_STRIDE >> 1; index < value.length; index += LENGTH_SAMPLE_STRIDE)
      length += (String(value[index]).length + 1) * LENGTH_SAMPLE_STRIDE;
  } else if (!isList(value) || typeof value[0] === "object")
    for (const field of Object.values(value)) length += estimateJsonLength(field);
  return length;
}

/** A deep copy of `state` as JSON data, with numbers bit for bit and rare levels hashed, tagged with its kind and version. */
export function serializeModel(kind: string, version: number, state: object): SavedModel {
  const jsonLength = keepsTypedArrays ? 0 : estimateJsonLength(state);
  if (jsonLength > 0.99 * MAX_STRING_LENGTH) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `This model's JSON would have about ${Math.round(jsonLength / 1e6)} million characters, and a string holds at most ` +
        `${Math.floor(MAX_STRING_LENGTH / 1e6)} million. Use saveModel(model).`,
    );
  }
  return { kind, version, ...(toJsonValue(state) as object) };
}

/** Checks one saved value and restores its type. `path` names it in messages. */
export type Reader<Result> = (value: unknown, path: string) => Result;

/** Throws INVALID_MODEL unless `condition` holds. */
export function assertValidModel(condition: boolean, problem: string): asserts condition {
  if (!condition) {
    throw new ShrinkfitError(
      "INVALID_MODEL",
      `Invalid saved model: ${problem}. Save it again with saveModel(model) or JSON.stringify(model).`,
    );
  }
}

function assertFieldType(condition: boolean, expected: string, value: unknown, path: string): asserts condition {
  if (!condition) assertValidModel(false, `${path} must be ${expected}; got ${formatValue(value)}`);
}

/** Reads a number, NaN and the infinities included. */
export const readNumber: Reader<number> = (value, path) => {
  assertFieldType(typeof value === "number" || SPECIAL_NUMBER_STRINGS.includes(value), "a number", value, path);
  return Number(value);
};

/** Reads a finite number. */
export const readFiniteNumber: Reader<number> = (value, path) => {
  const number = readNumber(value, path);
  assertFieldType(Number.isFinite(number), "a finite number", value, path);
  return number;
};

/** Reads a 32-bit integer. */
export const readInteger: Reader<number> = (value, path) => {
  assertFieldType(typeof value === "number" && value === (value | 0), "a 32-bit integer", value, path);
  return value;
};

/** Reads a string. */
export const readString: Reader<string> = (value, path) => {
  assertFieldType(typeof value === "string", "a string", value, path);
  return value;
};

/** Reads true or false. */
export const readBoolean: Reader<boolean> = (value, path) => {
  assertFieldType(typeof value === "boolean", "true or false", value, path);
  return value;
};

/** Reads true or false. An absent field, as in a model saved before the field existed, is false. */
export const readFlag: Reader<boolean> = (value, path) => value !== undefined && readBoolean(value, path);

/** Reads one of the given strings. */
export function createEnumReader<Choice extends string>(...choices: readonly Choice[]): Reader<Choice> {
  return (value, path) => {
    assertFieldType(choices.includes(value as Choice), `one of ${formatValueList(choices)}`, value, path);
    return value as Choice;
  };
}

/** Reads an array, each item with `readItem`. */
export function createArrayReader<Item>(readItem: Reader<Item>): Reader<readonly Item[]> {
  return (value, path) => {
    assertFieldType(isList(value), "an array", value, path);
    const itemPath = `an item of ${path}`;
    return Object.freeze(
      copyRareLevelMarks(
        value as unknown[],
        Array.from(value as unknown[], (entry) => readItem(entry, itemPath)),
      ),
    );
  };
}

/** Reads an array of numbers. */
export const readFloat64Array: Reader<Float64Array> = (value, path) =>
  new Float64Array(ArrayBuffer.isView(value) ? (value as Float64Array) : createArrayReader(readNumber)(value, path));

/** Reads an array of finite numbers. */
export const readFiniteArray: Reader<Float64Array> = (value, path) => {
  const values = readFloat64Array(value, path);
  assertValidModel(values.every(Number.isFinite), `${path} must have only finite values`);
  return values;
};

/** Reads an array of 32-bit integers. */
export const readInt32Array: Reader<Int32Array> = (value, path) =>
  new Int32Array(
    value instanceof Int8Array || value instanceof Int16Array || value instanceof Int32Array
      ? value
      : createArrayReader(readInteger)(value, path),
  );

/** Reads an object, each field by its own reader. */
export function createObjectReader<Result>(
  fieldReaders: { [Name in keyof Result]: Reader<Result[Name]> },
): Reader<Result> {
  return (value, path) => {
    assertFieldType(typeof value === "object" && value !== null, "an object", value, path);
    const readers: [string, Reader<unknown>][] = Object.entries(fieldReaders);
    const record = value as Record<string, unknown>;
    return Object.fromEntries(readers.map(([name, read]) => [name, read(record[name], `${path}.${name}`)])) as Result;
  };
}

/** Lets a field be absent. */
export function createOptionalReader<Result>(read: Reader<Result>): Reader<Result | undefined> {
  return (value, path) => (value === undefined ? undefined : read(value, path));
}

/** Lets a field be null. */
export function createNullableReader<Result>(read: Reader<Result>): Reader<Result | null> {
  return (value, path) => (value === null ? null : read(value, path));
}

/** Reads a saved {@link Schema}. */
export const readSchema: Reader<Schema> = (value, path) => {
  const readStrings = createArrayReader(readString);
  const schema = createObjectReader({
    names: readStrings,
    levels: createArrayReader(createNullableReader(readStrings)),
  })(value, path);
  assertValidModel(schema.names.length === schema.levels.length, `${path} must have one levels entry per name`);
  return schema;
};

function decodeBytes(bytes: ArrayBufferView | ArrayBuffer): unknown {
  try {
    return decodeBinary(
      ArrayBuffer.isView(bytes)
        ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
        : new Uint8Array(bytes),
    );
  } catch (error) {
    assertValidModel(false, `malformed bytes (${(error as Error).message})`);
  }
}

/** Parses `savedModel` if it is JSON text or the bytes of `saveModel`, and validates its `kind` and `version`. */
export function parseSavedModel(savedModel: string | object): SavedModel {
  const isBinary = ArrayBuffer.isView(savedModel) || savedModel instanceof ArrayBuffer;
  if (typeof savedModel === "string" ? !/^\s*\{/.test(savedModel) : !isBinary && !("kind" in Object(savedModel))) {
    throw new ShrinkfitError(
      "INVALID_MODEL",
      `Expected the bytes of saveModel(model) or the text of JSON.stringify(model), but got ${formatValue(savedModel)}. Read the file first; ` +
        "for other libraries' models, use importLightGbm or importXgboost.",
    );
  }
  let parsedModel: unknown = isBinary ? decodeBytes(savedModel) : savedModel;
  try {
    if (typeof savedModel === "string") parsedModel = JSON.parse(savedModel);
  } catch (error) {
    assertValidModel(false, `malformed JSON (${(error as Error).message})`);
  }
  createObjectReader({ kind: readString, version: readInteger })(parsedModel, "model");
  return parsedModel as SavedModel;
}

/** Reads a saved model's state, after checking that it has the expected `kind` and format `version`. */
export function readSavedModel<State>(
  savedModel: string | object,
  kind: string,
  version: number,
  read: Reader<State>,
): State {
  const parsedModel = parseSavedModel(savedModel);
  if (parsedModel.kind !== kind) {
    throw new ShrinkfitError(
      "INVALID_MODEL",
      `This loader reads ${formatValue(kind)} models, not ${formatValue(parsedModel.kind)}. Use loadModel.`,
    );
  }
  if (parsedModel.version > version) {
    throw new ShrinkfitError(
      "INVALID_MODEL",
      `The model has format version ${parsedModel.version}, newer than ${version}, which this release reads. Upgrade shrinkfit.`,
    );
  }
  assertValidModel(parsedModel.version === version, `unknown format version ${parsedModel.version}`);
  return read(parsedModel, "model");
}
