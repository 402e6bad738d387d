// Converts arguments, results and errors to values that the structured clone algorithm preserves, and back.
import { type ErrorCode, ShrinkfitError } from "../core/errors.ts";
import { type FactoryCall, getFactoryCall } from "../core/factory-calls.ts";
import type { ProgressCallback } from "../core/progress.ts";
import { createRowError, getRowErrorParts, type RowErrorParts } from "../core/row-error.ts";
import { loadModel } from "../io/load-model.ts";
import { Matrix } from "../linalg/matrix.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { type SavedModel, serializeWithTypedArrays } from "../model/serialization.ts";
import type { Model } from "../model/types.ts";
import { isArrowTable } from "../table/arrow.ts";
import { type Input, type MlMatrix, readFeatures } from "../table/input.ts";
import { getFrequentLevels, serializeWithLevelText, setFrequentLevels } from "../table/rare-levels.ts";
import { Table } from "../table/table.ts";
import { findBuiltInName, getBuiltIn } from "./built-ins.ts";

/** An array that is sent apart from the message, in pieces. */
export type Attachment = readonly unknown[] | Float64Array;

/** Thrown for a value that exists only on its own thread, such as a user's function. */
export class NotTransferableError extends Error {}

type Fields = Record<string, Encoded>;
type MimeBundle = Record<string, string>;

/** An encoded value. */
export type Encoded =
  | { type: "value"; value: unknown }
  | { type: "attachment"; index: number; frequentLevels?: ReadonlySet<string> }
  | { type: "array"; items: Encoded[]; isFrozen: boolean }
  | { type: "object"; fields: Fields; mimeBundle?: MimeBundle }
  | { type: "builtIn"; name: string }
  | { type: "factoryCall"; name: string; args: Encoded }
  | { type: "progressCallback" }
  | { type: "model" | "Table" | "Matrix" | "SparseMatrix"; state: Encoded };

/** A longer array of objects in the arguments is rows of data, which need no conversion. */
const MAX_CONVERTED_ITEM_COUNT = 256;
const JUPYTER_DISPLAY = Symbol.for("Jupyter.display");

function isPlainObject(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Encodes `root`, and appends its arrays of data to `attachments` without copying them. */
export function encodeValue(root: unknown, attachments: Attachment[], hasRows: boolean): Encoded {
  const attachmentIndices = new Map<Attachment, number>();

  function encodeAttachment(array: Attachment): Encoded {
    const index = attachmentIndices.getOrInsertComputed(array, () => attachments.push(array) - 1);
    return { type: "attachment", index, frequentLevels: getFrequentLevels(array) };
  }

  function encodeArray(items: readonly unknown[], mayBeRows: boolean): Encoded {
    const isData =
      (mayBeRows && items.length > MAX_CONVERTED_ITEM_COUNT) || items.every((item) => Object(item) !== item);
    if (isData) return encodeAttachment(items);
    return {
      type: "array",
      items: Array.from(items, (item) => encode(item, mayBeRows)),
      isFrozen: Object.isFrozen(items),
    };
  }

  function encodeFields(value: object, mayBeRows: boolean): Encoded {
    const entries = Object.entries(value).map(([name, field]) => [
      name,
      name === "onProgress" && typeof field === "function" ? { type: "progressCallback" } : encode(field, mayBeRows),
    ]);
    const mimeBundle = (value as { [JUPYTER_DISPLAY]?(): MimeBundle })[JUPYTER_DISPLAY]?.();
    return { type: "object", fields: Object.fromEntries(entries), mimeBundle };
  }

  function encodeFactoryCall({ name, args }: FactoryCall): Encoded {
    return { type: "factoryCall", name, args: encode(args, false) };
  }

  function encode(value: unknown, mayBeRows: boolean): Encoded {
    if (value === null || (typeof value !== "object" && typeof value !== "function") || value instanceof Date)
      return { type: "value", value };
    if (ArrayBuffer.isView(value) && "length" in value) return encodeAttachment(value as Float64Array);
    if (Array.isArray(value)) return encodeArray(value, mayBeRows);
    const factoryCall = getFactoryCall(value);
    if (factoryCall) return encodeFactoryCall(factoryCall);
    if (typeof value === "function") {
      const name = findBuiltInName(value);
      if (name) return { type: "builtIn", name };
      throw new NotTransferableError("A user's function cannot be sent to a worker.");
    }
    if (value instanceof Table)
      return { type: "Table", state: encode([value.rows, value.names, value.columns], false) };
    if (value instanceof Matrix)
      return { type: "Matrix", state: encode([value.data, value.rows, value.columns], false) };
    if (value instanceof SparseMatrix) {
      const compressed = { starts: value.columnStarts, indices: value.rowIndices, values: value.values };
      return { type: "SparseMatrix", state: encode([value.rows, compressed, value.names], false) };
    }
    if (typeof (value as Model).predict === "function" && typeof (value as Model).toJSON === "function") {
      const savedModel = serializeWithLevelText(() => serializeWithTypedArrays(value as Model));
      return { type: "model", state: encode(savedModel, false) };
    }
    if (typeof (value as MlMatrix).to2DArray === "function") return encode((value as MlMatrix).to2DArray(), true);
    if (isArrowTable(value)) return encode(readFeatures(value as Input), false);
    if (isPlainObject(value)) return encodeFields(value, mayBeRows);
    throw new NotTransferableError("An instance of a class cannot be sent to a worker.");
  }
  return encode(root, hasRows);
}

function withMimeBundle(value: object, mimeBundle: MimeBundle): object {
  const toText = (): string => mimeBundle["text/plain"];
  return Object.defineProperties(value, {
    toString: { value: toText, writable: true },
    [Symbol.for("nodejs.util.inspect.custom")]: { value: toText },
    [JUPYTER_DISPLAY]: { value: () => mimeBundle },
  });
}

/** The inverse of {@link encodeValue}. Each `onProgress` option becomes `onProgress`. */
export function decodeValue(root: Encoded, attachments: readonly Attachment[], onProgress?: ProgressCallback): unknown {
  function decode(encoded: Encoded): unknown {
    switch (encoded.type) {
      case "value":
        return encoded.value;
      case "attachment":
        return setFrequentLevels(attachments[encoded.index], encoded.frequentLevels);
      case "array":
        return encoded.isFrozen ? Object.freeze(encoded.items.map(decode)) : encoded.items.map(decode);
      case "object": {
        const value = Object.fromEntries(Object.entries(encoded.fields).map(([name, field]) => [name, decode(field)]));
        return encoded.mimeBundle ? withMimeBundle(value, encoded.mimeBundle) : value;
      }
      case "builtIn":
        return getBuiltIn(encoded.name);
      case "factoryCall":
        return Reflect.apply(getBuiltIn(encoded.name), undefined, decode(encoded.args) as unknown[]);
      case "progressCallback":
        return onProgress;
      case "model":
        return loadModel(decode(encoded.state) as SavedModel);
      case "Table":
        return Reflect.construct(Table, decode(encoded.state) as unknown[]);
      case "SparseMatrix":
        return Reflect.construct(SparseMatrix, decode(encoded.state) as unknown[]);
      case "Matrix":
        return Reflect.apply(Matrix.fromColumnMajor, Matrix, decode(encoded.state) as unknown[]);
    }
  }
  return decode(root);
}

/** An encoded error. */
export interface EncodedError extends Pick<ShrinkfitError, "message" | "rowIndex" | "columnName"> {
  readonly code: ErrorCode;
  readonly rowErrorParts?: RowErrorParts;
  readonly cause?: unknown;
}

/** Encodes an error. One that is no `ShrinkfitError` becomes the cause of a RUNTIME_FAILURE. */
export function encodeError(error: unknown): EncodedError {
  if (!(error instanceof ShrinkfitError)) {
    const message = `The fit failed on its worker thread: ${error}`;
    return { code: "RUNTIME_FAILURE", message, rowIndex: undefined, columnName: undefined, cause: error };
  }
  const { code, message, rowIndex, columnName } = error;
  return { code, message, rowIndex, columnName, rowErrorParts: getRowErrorParts(error) };
}

/** The inverse of {@link encodeError}. */
export function decodeError({ code, message, rowErrorParts, cause, ...location }: EncodedError): ShrinkfitError {
  if (rowErrorParts)
    return createRowError(code, location.rowIndex as number, rowErrorParts.source, rowErrorParts.detail);
  return new ShrinkfitError(code, message, cause === undefined ? location : { cause });
}
