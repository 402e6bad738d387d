// Quoting and literals for each SQL engine. Every user-supplied name or level enters a query through this file.
import { formatValue, ShrinkfitError } from "./errors.ts";

/** A SQL engine. */
export type SqlDialect = "duckdb" | "spark" | "postgres";

/** Quotes an identifier. */
export function quoteName(name: string, dialect: SqlDialect): string {
  // Spark substitutes ${variables} before parsing, even inside quotes.
  if (name === "" || name.includes("\0") || (dialect === "spark" && name.includes("${")))
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${formatValue(name)} cannot be quoted as an identifier in ${dialect}. Rename it in a view.`,
      { columnName: name },
    );
  const quote = dialect === "spark" ? "`" : '"';
  return quote + name.replaceAll(quote, quote + quote) + quote;
}

/** A string literal. Text that an engine's settings could unescape differently is written as hexadecimal UTF-8. */
export function quoteText(text: string, dialect: SqlDialect): string {
  if (!/['\\$\p{Cc}]/u.test(text)) return `'${text}'`;
  const hex = new TextEncoder().encode(text).toHex();
  if (dialect === "spark") return `CAST(X'${hex}' AS STRING)`;
  return dialect === "duckdb" ? `decode(unhex('${hex}'))` : `convert_from(decode('${hex}', 'hex'), 'UTF8')`;
}

/** Casts `expression` to a double. */
export function castToDouble(expression: string, dialect: SqlDialect): string {
  return `CAST(${expression} AS ${dialect === "postgres" ? "FLOAT8" : "DOUBLE"})`;
}

/** Casts `expression` to text. */
export function castToText(expression: string, dialect: SqlDialect): string {
  return `CAST(${expression} AS ${dialect === "postgres" ? "TEXT" : "STRING"})`;
}

/** A double literal with the exact value; NULL for NaN. Without an exponent, a literal would be a decimal. */
export function formatDouble(value: number, dialect: SqlDialect): string {
  if (Number.isNaN(value)) return castToDouble("NULL", dialect);
  if (dialect === "postgres") return `'${value}'::FLOAT8`;
  if (!Number.isFinite(value)) return castToDouble(`'${value}'`, dialect);
  return value < 0 ? `(${value.toExponential()})` : value.toExponential();
}

/** Whether `column` has a numeric type, so that it equals a level by value: 1 equals "1.0". */
export function formatIsNumericType(column: string, dialect: SqlDialect): string {
  if (dialect === "postgres") return `pg_typeof(${column}) = ANY('{float8,float4,numeric,int2,int4,int8}'::REGTYPE[])`;
  return `lower(substr(typeof(${column}), 1, 7)) IN ('double', 'float', 'decimal', 'tinyint', 'smallin', 'int', 'integer', 'bigint')`;
}

/** Whether `column`, of any type, is NULL or NaN. The text "NaN" is not missing. */
export function formatIsMissing(column: string, dialect: SqlDialect): string {
  const hasNanText = `lower(${castToText(column, dialect)}) IN ('nan', '-nan')`;
  return `(${column} IS NULL OR (${formatIsNumericType(column, dialect)} AND ${hasNanText}))`;
}
