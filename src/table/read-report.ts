/** Consecutive lines that are not rows of the table. */
export interface SkippedLines {
  /** The number of the first line, from 1. */
  readonly line: number;
  readonly lineCount: number;
  /** "skip" stands for the option of that name. */
  readonly reason: "title" | "skip" | "blank" | "underline" | "repeatedHeader" | "uneven" | "totals";
}

/** The cells of one column that had the same text and were read as missing. */
export interface MissingCells {
  readonly columnName: string;
  /** The text of the cells, such as "NA" or "". */
  readonly text: string;
  readonly count: number;
}

/** How a file was read. */
export interface ReadReport {
  readonly dialect: {
    readonly delimiter: string;
    /** Undefined if no number depends on it. */
    readonly decimal?: "." | ",";
    /** Undefined if no date depends on it. */
    readonly dateOrder?: "dayFirst" | "monthFirst";
    /** Undefined if the input was text. */
    readonly encoding?: string;
    /** Undefined if the file has no header. */
    readonly headerLine?: number;
  };
  /** In file order. Has at most 1,000 entries of each reason. */
  readonly skippedLines: readonly SkippedLines[];
  readonly skippedLineCount: number;
  readonly missingCells: readonly MissingCells[];
}

const MAX_SUMMARY_ITEMS = 5;

function joinItems(items: readonly string[]): string {
  return [...items.slice(0, MAX_SUMMARY_ITEMS), ...(items.length > MAX_SUMMARY_ITEMS ? ["..."] : [])].join(", ");
}

/** The report in brief, for display. */
export function summarizeReadReport({ dialect, skippedLines, missingCells }: ReadReport): string[] {
  const settings = Object.entries(dialect).filter(([, value]) => value !== undefined);
  // Totals come first, since they matter most and the list is truncated.
  const lineItems = skippedLines
    .toSorted((first, second) => Number(second.reason === "totals") - Number(first.reason === "totals"))
    .map(({ line, lineCount, reason }) => `${line}${lineCount > 1 ? `-${line + lineCount - 1}` : ""} (${reason})`);
  const countsByText = new Map<string, number>();
  for (const { text, count } of missingCells) countsByText.set(text, (countsByText.get(text) ?? 0) + count);
  const cellItems = [...countsByText].map(([text, count]) => `${count} ${text ? JSON.stringify(text) : "empty"}`);
  return [
    `Read with ${settings.map(([name, value]) => `${name} ${JSON.stringify(value)}`).join(", ")}.`,
    ...(lineItems.length > 0 ? [`Lines left out: ${joinItems(lineItems)}.`] : []),
    ...(cellItems.length > 0 ? [`Cells read as missing: ${joinItems(cellItems)}.`] : []),
  ];
}
