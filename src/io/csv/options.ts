import { ShrinkfitError } from "../../core/errors.ts";
import {
  booleanRule,
  createArrayRule,
  createEnumRule,
  createIntegerRule,
  createUnionRule,
  type OptionRule,
  type OptionRules,
  stringRule,
  withForeignNames,
} from "../../core/options.ts";
import { createTypesRule } from "../../table/column-types.ts";
import type { ColumnType } from "../../table/table.ts";

/** CSV parsing options. Omitted options are detected from the text. */
export interface CsvOptions {
  /** One ASCII character; a space matches any run of spaces. Default: comma, semicolon, tab, pipe or space. */
  readonly delimiter?: string;
  /** Whether the first row is a header; or the column names of a headerless file, which default to x0, x1 and so on. */
  readonly header?: boolean | readonly string[];
  /** The columns to read, in this order. Default: all. */
  readonly columns?: readonly string[];
  /** Declared types by column name. They override inference, and a cell that does not parse as its type is an error. */
  readonly types?: Readonly<Record<string, ColumnType>>;
  /** Missing-value tokens, in addition to empty cells. Replaces the defaults, such as NA, NULL, ? and -. */
  readonly missing?: readonly string[];
  /** The decimal separator. The other character is then the thousands separator. */
  readonly decimal?: "." | ",";
  /** Field order of an ambiguous date such as 01/02/2024. */
  readonly dateOrder?: "dayFirst" | "monthFirst";
  /** How many lines to skip at the top, or which lines to skip, numbered from 1. */
  readonly skip?: number | readonly number[];
  /** Handling of a row with too few or too many cells; "fill" pads it with missing values. Default "error". */
  readonly unevenRows?: "error" | "skip" | "fill";
  /** Rows of totals. The default, "auto", leaves out those that add up and throws on a doubtful one. */
  readonly totalsRow?: "auto" | "error" | "skip" | "keep";
  /** False makes a double quote an ordinary character. */
  readonly quotes?: boolean;
  /** The number of threads that parse a large file. Default: all cores. */
  readonly threads?: number;
  /** Stops after this many rows. */
  readonly maxRows?: number;
  /** Samples rows at random, in file order: a row count, or a per-row probability if below 1. */
  readonly sample?: number;
  /** Random seed for `sample`. Default 0. */
  readonly seed?: number;
}

/** Returns the option rules shared by `parseCsv`, `readCsv` and `readCsvChunks`. */
export function createCsvRules(): OptionRules<Omit<CsvOptions, "sample" | "seed">> {
  const delimiterRule: OptionRule = {
    description: "one ASCII character other than a quote or line terminator",
    accepts: (value) => typeof value === "string" && /^[^"\r\n\P{ASCII}]$/u.test(value),
  };
  const missingRule: OptionRule = {
    description: "an array of strings",
    accepts: (value) => Array.isArray(value) && value.every(stringRule.accepts),
  };
  return {
    delimiter: withForeignNames(delimiterRule, "sep", "separator"),
    header: withForeignNames(
      createUnionRule(booleanRule, createArrayRule(stringRule)),
      "names",
      "col_names",
      "hasHeader",
    ),
    columns: withForeignNames(createArrayRule(stringRule), "usecols", "select"),
    types: createTypesRule(),
    missing: withForeignNames(missingRule, "na_values", "na.strings", "na", "null_values"),
    decimal: withForeignNames(createEnumRule(".", ","), "dec", "thousands"),
    dateOrder: withForeignNames(createEnumRule("dayFirst", "monthFirst"), "dayfirst", "date_format"),
    skip: withForeignNames(
      createUnionRule(createIntegerRule(0), createArrayRule(createIntegerRule(1))),
      "skiprows",
      "skipLines",
      "comment",
    ),
    unevenRows: withForeignNames(createEnumRule("error", "skip", "fill"), "on_bad_lines", "fill"),
    totalsRow: withForeignNames(createEnumRule("auto", "error", "skip", "keep"), "skipfooter"),
    quotes: withForeignNames(booleanRule, "quoting", "quotechar"),
    threads: createIntegerRule(1),
    maxRows: withForeignNames(createIntegerRule(1), "nrows", "n_max", "limit", "preview"),
  };
}

/** Creates the INVALID_FILE error for a malformed or ambiguous file. */
export function createInvalidFileError(message: string, cause?: unknown): ShrinkfitError {
  return new ShrinkfitError("INVALID_FILE", message, cause === undefined ? undefined : { cause });
}
