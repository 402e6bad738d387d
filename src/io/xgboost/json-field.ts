// Validated access to XGBoost's JSON model format.
import { formatValue } from "../../core/errors.ts";
import { assertValidModelFile } from "../imported-model.ts";

/** The library's name, for messages. */
export const SOURCE_LIBRARY = "XGBoost";

/** A JSON value, with its path for error messages. */
export class JsonField {
  readonly value: unknown;
  readonly #path: string;

  constructor(value: unknown, path: string) {
    this.value = value;
    this.#path = path;
  }

  /** Throws INVALID_MODEL, reporting `expectedDescription` and the value, unless `condition` is true. */
  assertValue(condition: boolean, expectedDescription: string): void {
    if (!condition)
      assertValidModelFile(
        SOURCE_LIBRARY,
        false,
        `${this.#path} must be ${expectedDescription}; got ${formatValue(this.value)}`,
      );
  }

  /** Returns the property `name`; its value is undefined if the property is absent. */
  getField(name: string): JsonField {
    return new JsonField((this.value as Record<string, unknown> | undefined)?.[name], `${this.#path}.${name}`);
  }

  /** The items of an array. */
  readItems(): JsonField[] {
    this.assertValue(Array.isArray(this.value), "an array");
    return Array.from(this.value as unknown[], (item, index) => new JsonField(item, `${this.#path}[${index}]`));
  }

  /** Returns the value, which must be a string. */
  readString(): string {
    this.assertValue(typeof this.value === "string", "a string");
    return this.value as string;
  }

  /** Parses a numeric parameter, which XGBoost writes as a string. Returns `defaultValue` if it is absent. */
  readParameter(defaultValue?: number): number {
    const value = this.value === undefined && defaultValue !== undefined ? defaultValue : Number(this.readString());
    this.assertValue(!Number.isNaN(value), "a number");
    return value;
  }

  /** Reads a number array, of length `expectedCount` if that is defined. Older releases write flags as booleans. */
  readNumbers(expectedCount?: number): Float64Array {
    const list = this.value as number[];
    const isNumber = (item: unknown): boolean =>
      typeof item === "number" ||
      typeof item === "boolean" ||
      item === "NaN" ||
      item === "Infinity" ||
      item === "-Infinity";
    this.assertValue(
      Array.isArray(list) && list.length === (expectedCount ?? list.length) && list.every(isNumber),
      `${expectedCount ?? "some"} numbers`,
    );
    return new Float64Array(list);
  }

  /** As `readNumbers`, for 32-bit integers. */
  readIntegers(expectedCount?: number): Int32Array {
    const values = this.readNumbers(expectedCount);
    this.assertValue(
      values.every((value) => value === (value | 0)),
      "32-bit integers",
    );
    return new Int32Array(values);
  }
}

/** Parses the file, unless it has been parsed already. */
export function parseModel(json: string | object): JsonField {
  assertValidModelFile(SOURCE_LIBRARY, !ArrayBuffer.isView(json), "it is bytes, not text");
  if (typeof json !== "string") return new JsonField(json, "model");
  // Quotes NaN and Infinity, which are invalid JSON, and large integer categories, which would be rounded. Strings are
  // matched too, to leave names unchanged.
  const sanitizedJson = json.replace(
    /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity|(?<![\d.-])-?\d{16,20}(?![\d.eE])/g,
    (token) => (token[0] === '"' ? token : `"${token}"`),
  );
  try {
    return new JsonField(JSON.parse(sanitizedJson.trimStart()), "model");
  } catch (error) {
    assertValidModelFile(
      SOURCE_LIBRARY,
      false,
      `it is truncated or is not JSON; it may be in the binary .ubj format (${formatValue((error as Error).message)})`,
    );
  }
}
