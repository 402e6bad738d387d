// Builds the expressions that read a row's columns, and the arithmetic whose syntax differs between engines.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import {
  castToDouble,
  castToText,
  formatDouble,
  formatIsMissing,
  formatIsNumericType,
  quoteName,
  quoteText,
  type SqlDialect,
} from "../../core/sql-dialect.ts";

import type { SavedModel } from "../../model/serialization.ts";
import { createValueMatcher, formatLevel, parseTypedText } from "../../table/level-identity.ts";
import type { Schema } from "../../table/schema.ts";
import { type KnownLevelsOption, restoreSchema } from "../known-levels.ts";

/** A saved model or step, whose fields are read by name. */
export type SavedFields = SavedModel & Readonly<Record<string, unknown>>;

/** A source column, or the output of a step, as SQL expressions. */
export interface SqlColumn {
  /** The value as a double; NULL if it is missing. */
  formatNumber(): string;
  /** TRUE or FALSE, never NULL. */
  formatIsMissing(): string;
  /** TRUE if the value is one of `levels`; otherwise FALSE or NULL. */
  formatIsIn(levels: readonly string[]): string;
}

/** Looks up a column by name. */
export type SqlRow = (name: string) => SqlColumn;

/** Engines take minutes to plan a longer expression. */
const MAX_SQL_LENGTH = 2 ** 24;

/** Beyond this magnitude exp overflows or underflows, which PostgreSQL reports as an error. */
const MAX_EXPONENT = 700;

/** Throws TOO_LARGE if `length` characters exceed the limit for one expression. */
export function assertSqlLength(length: number): void {
  if (length <= MAX_SQL_LENGTH) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `The SQL expression would exceed ${MAX_SQL_LENGTH} characters. Fit fewer or smaller trees, or on fewer levels.`,
  );
}

/** Creates the UNSUPPORTED error for a part of a model that has no SQL form. */
export function createUnsupportedSqlError(partName: string): ShrinkfitError {
  return new ShrinkfitError(
    "UNSUPPORTED",
    `exportSql cannot express ${partName}. Score the model in JavaScript, or fit it without that.`,
  );
}

/** Whether `expression` equals one of `literals`. */
export function formatIn(expression: string, literals: readonly string[]): string {
  return literals.length === 0 ? "FALSE" : `${expression} IN (${literals.join(", ")})`;
}

/** The number that `level` spells, if there is one. */
function parseNumericLevel(level: string): number[] {
  const value = parseTypedText(level, "number")?.[0] ?? Number.NaN;
  if (!(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) return [];
  return createValueMatcher([level], "number")(formatLevel(value, "number")) === 0 ? [value] : [];
}

/** Writes one scoring expression. */
export class SqlWriter {
  readonly dialect: SqlDialect;
  /** PostgreSQL does not share common subexpressions, so each numeric column is converted once, under an alias. */
  readonly #aliasesByExpression = new Map<string, string>();
  readonly #namesByLowerCase = new Map<string, string>();

  readonly #knownLevels: KnownLevelsOption["levels"];

  constructor(dialect: SqlDialect, knownLevels?: KnownLevelsOption["levels"]) {
    this.dialect = dialect;
    this.#knownLevels = knownLevels;
  }

  /** `schema` with the text of each hashed level. */
  restoreLevels(schema: Schema): Schema {
    return restoreSchema("exportSql", schema, this.#knownLevels);
  }

  /** A double literal; NULL for NaN. */
  formatDouble(value: number): string {
    return formatDouble(value, this.dialect);
  }

  /**
   * Parenthesizes a numeric expression. Spark's parser reads ahead to the end of each parenthesis to rule out a tuple,
   * and runs out of memory on 100 trees; a function call needs no such lookahead.
   */
  formatGroup(expression: string): string {
    return this.dialect === "spark" ? `double(${expression})` : `(${expression})`;
  }

  /** Sums `terms` as a balanced tree, since engines limit the depth of an expression. */
  formatSum(terms: readonly string[]): string {
    if (terms.length === 1) return terms[0];
    assertSqlLength(terms.reduce((length, term) => length + term.length, 0));
    const middle = terms.length >> 1;
    return this.formatGroup(`${this.formatSum(terms.slice(0, middle))} + ${this.formatSum(terms.slice(middle))}`);
  }

  /** e to the power of `exponent`, which is 0 or infinite outside the range of a double. */
  formatExp(exponent: string): string {
    if (this.dialect !== "postgres") return `exp(${exponent})`;
    const power = `CASE WHEN exponent < -${MAX_EXPONENT} THEN 0 WHEN exponent > ${MAX_EXPONENT} THEN ${this.formatDouble(Infinity)} ELSE exp(exponent) END`;
    return `(SELECT ${power} FROM (SELECT ${exponent} AS exponent OFFSET 0) AS shrinkfit_exponent)`;
  }

  /** Maps each of `levels` to its entry of `values`. NaN stands for NULL. */
  formatLookup(
    column: SqlColumn,
    levels: readonly string[],
    values: ArrayLike<number>,
    fallbacks: { missing: number; unseen: number },
  ): string {
    const levelsByValue = Map.groupBy(levels, (_, code) => values[code]);
    levelsByValue.delete(fallbacks.unseen);
    const branches = Array.from(
      levelsByValue,
      ([value, valueLevels]) => `WHEN ${column.formatIsIn(valueLevels)} THEN ${this.formatDouble(value)}`,
    );
    if (!Object.is(fallbacks.missing, fallbacks.unseen))
      branches.push(`WHEN ${column.formatIsMissing()} THEN ${this.formatDouble(fallbacks.missing)}`);
    const unseenValue = this.formatDouble(fallbacks.unseen);
    return branches.length === 0 ? unseenValue : `CASE ${branches.join(" ")} ELSE ${unseenValue} END`;
  }

  /** A computed numeric column. `formatNumber` is called only if the model uses it. */
  createNumericColumn(formatNumber: () => string): SqlColumn {
    const parseLevel = (level: string): number[] =>
      level === "true" || level === "false" ? [Number(level === "true")] : parseNumericLevel(level);
    return {
      formatNumber,
      formatIsMissing: () => `(${formatNumber()} IS NULL)`,
      formatIsIn: (levels) =>
        formatIn(
          formatNumber(),
          levels.flatMap(parseLevel).map((value) => this.formatDouble(value)),
        ),
    };
  }

  /** A column of the queried table, whose SQL type is unknown. */
  createSourceColumn(name: string): SqlColumn {
    const { dialect } = this;
    const otherName = this.#namesByLowerCase.getOrInsert(name.toLowerCase(), name);
    if (otherName !== name && dialect !== "postgres")
      throw new ShrinkfitError(
        "UNSUPPORTED",
        `The columns ${formatValue(otherName)} and ${formatValue(name)} differ only in case, which ${dialect} ignores. Rename one.`,
        { columnName: name },
      );
    const column = quoteName(name, dialect);
    return {
      formatNumber: () => this.#formatSourceNumber(column),
      formatIsMissing: () => formatIsMissing(column, dialect),
      formatIsIn: (levels) => this.#formatSourceIsIn(column, levels),
    };
  }

  /** Completes `expression`, which may use any column that this writer created. */
  finishExpression(expression: string): string {
    assertSqlLength(expression.length);
    if (this.#aliasesByExpression.size === 0) return expression;
    const definitions = Array.from(this.#aliasesByExpression, ([definition, alias]) => `${definition} AS ${alias}`);
    return `(SELECT ${expression} FROM (SELECT ${definitions.join(", ")} OFFSET 0) AS shrinkfit_numbers)`;
  }

  #formatSourceNumber(column: string): string {
    const { dialect } = this;
    const toNullIfNan = (expression: string): string =>
      `nullif(${castToDouble(expression, dialect)}, ${castToDouble("'NaN'", dialect)})`;
    if (dialect === "duckdb") return toNullIfNan(column);
    // Spark casts a timestamp to seconds, but a model reads a date as milliseconds.
    if (dialect === "spark") return `nanvl(double(${column}), NULL) * if(typeof(${column}) = 'timestamp', 1000, 1)`;
    // PostgreSQL has no cast from boolean to double.
    const text = castToText(column, dialect);
    const definition = toNullIfNan(`CASE ${text} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE ${text} END`);
    return this.#aliasesByExpression.getOrInsert(definition, `shrinkfit_number_${this.#aliasesByExpression.size}`);
  }

  #formatSourceIsIn(column: string, levels: readonly string[]): string {
    const { dialect } = this;
    const storableLevels = levels.filter(
      (level) => level.isWellFormed() && !(dialect === "postgres" && level.includes("\0")),
    );
    const text = castToText(column, dialect);
    const isTextMatch = formatIn(
      text,
      storableLevels.map((level) => quoteText(level, dialect)),
    );
    const numbers = levels.flatMap(parseNumericLevel).map((value) => this.formatDouble(value));
    if (numbers.length === 0) return isTextMatch;
    const isNumberMatch = formatIn(castToDouble(dialect === "postgres" ? text : column, dialect), numbers);
    return `(${isTextMatch} OR CASE WHEN ${formatIsNumericType(column, dialect)} THEN ${isNumberMatch} END)`;
  }
}
