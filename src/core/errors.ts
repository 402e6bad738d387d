/** The stable, machine-readable cause of a {@link ShrinkfitError}. */
export type ErrorCode =
  | "INVALID_INPUT"
  | "INVALID_OPTION"
  | "UNKNOWN_OPTION"
  | "SHAPE_MISMATCH"
  | "MISSING_VALUE"
  | "UNKNOWN_COLUMN"
  | "UNSEEN_LEVEL"
  | "TOO_FEW_ROWS"
  | "TOO_LARGE"
  | "NUMERICAL_FAILURE"
  | "INVALID_FILE"
  | "INVALID_MODEL"
  | "UNSUPPORTED"
  | "RUNTIME_FAILURE";

/** The type of every error that shrinkfit throws. The message names the argument, its value and the remedy. */
export class ShrinkfitError extends Error {
  override readonly name: string = "ShrinkfitError";
  readonly code: ErrorCode;
  /** The zero-based index, in the caller's input, of the row that caused the error, if one did. */
  readonly rowIndex: number | undefined;
  /** The name of the column that caused the error, if one did. */
  readonly columnName: string | undefined;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown; rowIndex?: number; columnName?: string }) {
    super(message, options);
    this.code = code;
    this.rowIndex = options?.rowIndex;
    this.columnName = options?.columnName;
  }

  /** Recognizes errors from both the ESM and the CommonJS build. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return (value as Error | null | undefined)?.name === "ShrinkfitError";
  }
}

/** A short rendering of any value for an error message. */
export function formatValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 57)}...` : value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a Promise (add await)";
  if (value instanceof Date) return "a Date";
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return "an object";
  const items = value as ArrayLike<unknown>;
  const isShort = items.length <= 6 && Array.from(items).every((item) => typeof item !== "object" || item === null);
  return isShort ? `[${Array.from(items, formatValue).join(", ")}]` : `an array of ${items.length}`;
}

/** Formats the first `maxItemCount` values for an error message. */
export function formatValueList(values: readonly unknown[], maxItemCount = 8): string {
  const formattedItems = values.slice(0, maxItemCount).map(formatValue).join(", ");
  return values.length > maxItemCount ? `${formattedItems} and ${values.length - maxItemCount} more` : formattedItems;
}
