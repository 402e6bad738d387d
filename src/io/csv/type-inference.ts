// Infers each column's type from all its cells, and resolves an ambiguous format from the other columns.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import type { Column, NumericColumn } from "../../table/column.ts";
import { isAlphanumericId, MAX_SCALE_LEVELS, MIN_VALUES_PER_OUTLIER } from "../../table/column-types.ts";
import type { ColumnType } from "../../table/table.ts";
import type { CellDictionary } from "./cell-dictionary.ts";
import { normalizeCell } from "./cell-text.ts";
import { COMMA, POINT } from "./numbers.ts";
import type { CsvOptions } from "./options.ts";
import {
  type Dialect,
  findLiteralTokens,
  MAX_UNPARSED_TEXTS,
  type ParsedEntries,
  parseBooleanEntries,
  parseDateEntries,
  parseNumberEntries,
  parseTextColumn,
} from "./parse-column.ts";

/** A byte that UTF-8 never has, so that the kernel parses only integers. */
const NO_SEPARATOR = 0xff;

/** 0: decimal point, or day first. 1: decimal comma, or month first. */
type Convention = 0 | 1;

/** One column of a file with its inferred type and format, which apply to all later chunks. */
export interface CsvColumn {
  readonly name: string;
  readonly cells: CellDictionary;
  readonly isDeclared: boolean;
  type?: ColumnType;
  convention?: Convention;
  literalTokens?: readonly string[];
  /** Whether a cell shows that the column holds IDs, so that its other cells may look like numbers. */
  hasIds?: boolean;
  /** Whether the column had parsed numbers whose text could not be restored. */
  hasLostDigits?: boolean;
  /** Whether the last numeric column built from `cells` has a missing value that is not an empty cell. */
  hasMissingEntries?: boolean;
}

interface ParseResult {
  readonly type: NumericColumn["type"];
  readonly parsedEntries: ParsedEntries;
}

/** Converts cell dictionaries to typed columns, for a whole file or for each chunk. */
export class TypeResolver {
  readonly #options: CsvOptions;
  readonly #dialect: Dialect;
  readonly #delimiter: string;
  /** Each convention that is the only valid one for some column. */
  readonly #observedConventions = {
    number: new Set<Convention>(),
    date: new Set<Convention>(),
    boolean: new Set<Convention>(),
  };
  readonly #appliedConventions: Partial<Record<NumericColumn["type"], Convention>> = {};
  #rowOffset = 0;

  constructor(options: CsvOptions, delimiter: string, hasMinimalQuoting: boolean) {
    const { quotes = true, missing } = options;
    this.#options = options;
    this.#delimiter = delimiter;
    this.#dialect = { quotes, hasMinimalQuoting, missing: missing && new Set(missing) };
  }

  buildColumns(columns: readonly CsvColumn[]): Column[] {
    const parseResults = columns.map((column) => this.#inferType(column));
    for (const parseResult of parseResults) {
      const [firstValues, secondValues] = parseResult?.parsedEntries.values ?? [];
      if (parseResult && !firstValues !== !secondValues)
        this.#observedConventions[parseResult.type].add(firstValues ? 0 : 1);
    }
    // Build text columns last: large allocations trigger garbage collection, which would trace all their strings.
    const numericColumns = parseResults.map(
      (parseResult, index) => parseResult && this.#buildNumericColumn(columns[index], parseResult),
    );
    const typedColumns = columns.map((column, index) => numericColumns[index] ?? this.#buildTextColumn(column));
    for (const [index, column] of columns.entries()) column.type = typedColumns[index].type;
    this.#rowOffset += columns[0].cells.rowCount;
    return typedColumns;
  }

  #buildTextColumn(column: CsvColumn): Column {
    if (column.hasLostDigits || !column.cells.restoreNumberCells()) {
      const message = `Column ${formatValue(column.name)} starts with numbers, but later holds text. Pass ${formatTypesOption(column, "text")}, or list the text in { missing }.`;
      throw new ShrinkfitError("INVALID_FILE", message, { columnName: column.name });
    }
    column.literalTokens ??= findLiteralTokens(column.cells, this.#dialect);
    const textColumn = parseTextColumn(column.cells, this.#dialect, column.literalTokens);
    return { ...textColumn, isUndeclared: !column.isDeclared && !column.hasIds };
  }

  /** The decimal separator and date order that some column has required so far. */
  get conventions(): Pick<CsvOptions, "decimal" | "dateOrder"> {
    const { number, date } = this.#appliedConventions;
    return {
      decimal: number === undefined ? undefined : number ? "," : ".",
      dateOrder: date === undefined ? undefined : date ? "monthFirst" : "dayFirst",
    };
  }

  /** Each row's number, with 0 for text; undefined if the column is not numeric. For the detection of totals. */
  parseNumbersLeniently({ cells, type = "number" }: CsvColumn): Float64Array | undefined {
    if (type !== "number") return undefined;
    const { values, valueCount, unparsedTexts } = parseNumberEntries(cells, this.#dialect, true);
    const { decimal = this.#delimiter === ";" ? "," : "." } = this.#options;
    const entryValues = decimal === "." ? (values[0] ?? values[1]) : (values[1] ?? values[0]);
    const isNumeric = entryValues && valueCount > 0 && unparsedTexts.size <= MAX_UNPARSED_TEXTS;
    return isNumeric ? cells.expandToRows(entryValues) : undefined;
  }

  /**
   * Decides from the rows so far whether the kernel parses the column, and returns its `decimalSeparator`. It does if
   * they are unitless numbers that determine their own format, so that skipping the later ones changes no inference.
   */
  planNumberParsing({ cells, type = "number" }: CsvColumn): number {
    if (cells.decimalSeparator !== undefined) return cells.decimalSeparator;
    cells.decimalSeparator = 0;
    if (type !== "number" || this.#options.missing?.some((token) => /\d/.test(token))) return 0;
    const { values, unparsedIndices, idLikeIndex, firstAmbiguousIndex, entryIndexByUnit } = parseNumberEntries(
      cells,
      this.#dialect,
      false,
    );
    if (unparsedIndices.length > 0 || idLikeIndex >= 0 || entryIndexByUnit.size > 1 || !entryIndexByUnit.has(""))
      return 0;
    if (firstAmbiguousIndex < 0) cells.decimalSeparator = NO_SEPARATOR;
    else if (!values[0] !== !values[1]) cells.decimalSeparator = values[0] ? POINT : COMMA;
    return cells.decimalSeparator;
  }

  #parseAsType({ cells, isDeclared }: CsvColumn, type: ParseResult["type"]): ParseResult {
    if (type === "number") return { type, parsedEntries: parseNumberEntries(cells, this.#dialect, isDeclared) };
    return {
      type,
      parsedEntries:
        type === "date"
          ? parseDateEntries(cells, this.#dialect)
          : parseBooleanEntries(cells, this.#dialect, isDeclared),
    };
  }

  /** Returns the column parsed as its declared or inferred type, or undefined for text. */
  #inferType(column: CsvColumn): ParseResult | undefined {
    if (column.type === "text") return undefined;
    const parseResult = this.#parseAsType(column, column.type ?? "number");
    const { unparsedIndices, unparsedTexts, idLikeIndex, hasFractions, valueCount } = parseResult.parsedEntries;
    const hasValues = valueCount > 0;
    const invalidIndex = unparsedIndices[0] ?? (hasFractions ? -1 : idLikeIndex);
    if (column.type && invalidIndex >= 0) throw this.#createTypeMismatchError(column, invalidIndex);
    if (column.type) return parseResult;
    if (invalidIndex >= 0 && column.cells.hasParsedNumbers) {
      column.hasLostDigits = !column.cells.restoreNumberCells();
      return this.#inferType(column);
    }
    column.hasIds = idLikeIndex >= 0 || [...unparsedTexts].some(isAlphanumericId);
    // A column of only "None" is text, and a column of only NA is numeric.
    if (invalidIndex < 0)
      return hasValues || parseTextColumn(column.cells, this.#dialect, []).levels.length === 0
        ? parseResult
        : undefined;
    this.#assertNoTextOutliers(column, parseResult.parsedEntries);
    for (const type of hasValues ? [] : (["boolean", "date"] as const)) {
      const alternativeResult = this.#parseAsType(column, type);
      if (alternativeResult.parsedEntries.unparsedIndices.length === 0) return alternativeResult;
    }
    return undefined;
  }

  /** Throws if a column of measurements has some text cells, since it would silently become categorical. */
  #assertNoTextOutliers(column: CsvColumn, parsedEntries: ParsedEntries): void {
    if (!areOutliersInMeasurements(column.cells, parsedEntries)) return;
    const texts = [...parsedEntries.unparsedTexts];
    const missingTokens = [...(this.#options.missing ?? []), ...texts].map(formatValue).join(", ");
    const missingRemedy = texts.length > MAX_UNPARSED_TEXTS ? "" : `{ missing: [${missingTokens}] } or `;
    throw this.#createEntryError(
      column,
      parsedEntries.unparsedIndices[0],
      `but the column otherwise holds numbers. Correct its text cells, or pass ${missingRemedy}${formatTypesOption(column, "text")}.`,
    );
  }

  /** Returns the typed column, or undefined if it falls back to text. */
  #buildNumericColumn(column: CsvColumn, parseResult: ParseResult): Column | undefined {
    const { type, parsedEntries } = parseResult;
    const convention = this.#resolveConvention(column, parseResult);
    const entryValues = parsedEntries.values[convention];
    if (!entryValues) {
      const isConventionSpecified = (type === "number" ? this.#options.decimal : this.#options.dateOrder) !== undefined;
      if (!column.type && !isConventionSpecified && parsedEntries.values[1 - convention]) return undefined;
      const conventionName = type === "number" ? "decimal separator" : "order of day and month";
      throw this.#createEntryError(
        column,
        parsedEntries.firstInvalidIndices[convention],
        `which does not match the ${conventionName} ` +
          `${isConventionSpecified ? "in the options" : "of the other rows"}. Correct it, or pass ${formatTypesOption(column, "text")}.`,
      );
    }
    this.#assertSingleUnit(column, parsedEntries);
    column.hasMissingEntries = entryValues.includes(Number.NaN);
    if (parsedEntries.firstAmbiguousIndex >= 0) {
      column.convention = convention;
      this.#appliedConventions[type] ??= convention;
    }
    return {
      type,
      values: column.cells.expandToRows(entryValues),
    };
  }

  #resolveConvention(column: CsvColumn, { type, parsedEntries }: ParseResult): Convention {
    const { decimal, dateOrder } = this.#options;
    if (parsedEntries.firstAmbiguousIndex < 0) return 0;
    if (type === "number" && decimal) return decimal === "." ? 0 : 1;
    if (type === "date" && dateOrder) return dateOrder === "dayFirst" ? 0 : 1;
    if (column.convention !== undefined) return column.convention;
    const observedConventions = this.#observedConventions[type];
    const [firstValues, secondValues] = parsedEntries.values;
    // In a comma-delimited file that has decimal points, "1,2" is a list.
    if (type === "number" && this.#delimiter === "," && observedConventions.has(0) && !column.isDeclared) return 0;
    if (!firstValues || !secondValues) return secondValues ? 1 : 0;
    if (observedConventions.size === 1) return observedConventions.has(0) ? 0 : 1;
    // A comma delimiter makes a decimal comma unlikely; a semicolon delimiter suggests one.
    const hasPoint = this.#getEntryText(column, parsedEntries.firstAmbiguousIndex).includes(".");
    if (type === "number" && (this.#delimiter === "," || (hasPoint && this.#delimiter !== ";"))) return 0;
    const [problem, remedy] =
      type === "number"
        ? ["whether that is a decimal or a thousands separator", '{ decimal: "." } or { decimal: "," }']
        : ["whether the day or the month comes first", '{ dateOrder: "dayFirst" } or { dateOrder: "monthFirst" }'];
    throw this.#createEntryError(
      column,
      parsedEntries.firstAmbiguousIndex,
      `and the file does not determine ${problem}. Pass ${remedy}.`,
    );
  }

  /** A unitless amount may occur with one currency, but 5 in a column of percentages may be 5% or 500%. */
  #assertSingleUnit(column: CsvColumn, { entryIndexByUnit }: ParsedEntries): void {
    const distinctUnits = [...entryIndexByUnit].filter(([unit]) => unit !== "" || entryIndexByUnit.has("%"));
    if (distinctUnits.length < 2 || column.isDeclared) return;
    throw this.#createEntryError(
      column,
      distinctUnits[0][1],
      `but another row is ${formatValue(this.#getEntryText(column, distinctUnits[1][1]))}. Use one unit, ` +
        `or pass ${formatTypesOption(column, "text")}, or ${formatTypesOption(column, "number")} to parse each value without unit conversion.`,
    );
  }

  #createTypeMismatchError(column: CsvColumn, entry: number): Error {
    const reason = column.isDeclared
      ? `which is not a ${column.type}. Correct it, list it in { missing }, or change { types }.`
      : `but the column was inferred as ${column.type} from the first rows, and all chunks have the same types. Pass ${formatTypesOption(column, "text")}, or its actual type.`;
    return this.#createEntryError(column, entry, reason);
  }

  #getEntryText({ cells }: CsvColumn, entry: number): string {
    return normalizeCell(cells.decodeEntry(entry), this.#dialect.quotes);
  }

  /** Creates the error for the first cell that holds `entry`. After sampling, its row index in the file is unknown. */
  #createEntryError(column: CsvColumn, entry: number, detail: string): ShrinkfitError {
    const rowIndex =
      this.#options.sample === undefined ? this.#rowOffset + column.cells.codes.indexOf(entry) : undefined;
    const location = `${rowIndex === undefined ? "A cell" : `Row ${rowIndex}`} of column ${formatValue(column.name)}`;
    const message = `${location} is ${formatValue(this.#getEntryText(column, entry))}, ${detail}`;
    return new ShrinkfitError("INVALID_FILE", message, { rowIndex, columnName: column.name });
  }
}

/**
 * Whether the unparsed cells are outliers among measurements, rather than levels beside numeric IDs or a short scale.
 * They are if each annotates a number, as "about 51.25" and "< 10%" do, or if they are few.
 */
function areOutliersInMeasurements(cells: CellDictionary, parsedEntries: ParsedEntries): boolean {
  const { unparsedIndices, unparsedTexts, hasFractions, idLikeIndex, valueCount } = parsedEntries;
  const texts = [...unparsedTexts];
  const isTruncated = texts.length > MAX_UNPARSED_TEXTS;
  if (idLikeIndex >= 0 || texts.length === 0 || valueCount === 0 || (isTruncated && !hasFractions)) return false;
  if (texts.some(isAlphanumericId) && (isTruncated || !hasFractions)) return false;
  const isScale = !hasFractions && valueCount <= MAX_SCALE_LEVELS && !texts.some((text) => /\d{5}/.test(text));
  if (isScale) return false;
  if (valueCount >= MIN_VALUES_PER_OUTLIER * texts.length) return true;
  if (isTruncated) return false;
  if (texts.every((text) => /^(?:[<>~≈≤≥]=? ?|[a-z]+ )[\d.,]+%?$/i.test(text)) && valueCount >= texts.length)
    return true;
  const codes = cells.codes.subarray(0, cells.rowCount);
  const unparsedCodes = new Set(unparsedIndices);
  return 10 * codes.filter((code) => unparsedCodes.has(code)).length <= codes.filter((code) => code >= 0).length;
}

function formatTypesOption({ name }: CsvColumn, type: ColumnType): string {
  return `{ types: { ${JSON.stringify(name)}: "${type}" } }`;
}
