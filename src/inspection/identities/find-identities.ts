import { type Report, truncateTable, withDisplay } from "../../core/display.ts";
import { ShrinkfitError } from "../../core/errors.ts";
import { createIndexRange } from "../../core/random.ts";
import { viewAsTable } from "../../table/convert.ts";
import { getColumnNames, type Input, readFeatures } from "../../table/input.ts";
import { Table } from "../../table/table.ts";
import { formatRelation, type Relation } from "./relation.ts";
import { inferRounding } from "./rounding.ts";
import { getRelationColumns, searchRelations } from "./search.ts";

/** A relation among columns that holds in every row, up to the columns' rounding. */
export interface Identity {
  /** The column on the left-hand side, then those on the right. */
  readonly columns: readonly string[];
  /** The equation, such as `cpm = 1000 * spend / impressions`. */
  readonly expression: string;
  /** The largest absolute difference between the two sides. */
  readonly maxError: number;
  /** The number of rows where it was checked: those with no missing value and no division by 0. */
  readonly rowCount: number;
}

/** The search time grows with the fourth power of the column count. */
const MAX_COLUMN_COUNT = 200;
/** Candidates are proposed from at most this many rows, and then checked on all. */
const MAX_SAMPLE_ROW_COUNT = 2000;

function createReport(identities: readonly Identity[]): Report {
  const rows = identities.map(({ expression, maxError, rowCount }) => [expression, maxError, rowCount]);
  return {
    title: `Identities among columns: ${identities.length}`,
    parts: rows.length > 0 ? truncateTable({ header: ["identity", "largest error", "rows"], rows }) : [],
  };
}

/**
 * Finds exact linear and multiplicative relations among the numeric columns, up to the precision that each is printed
 * in. A regression of one column of an identity on the others fits almost perfectly and explains nothing. Takes at most
 * 200 numeric columns.
 */
export function findIdentities(x: Input): readonly Identity[] {
  const features = readFeatures(x);
  const numericNames = getColumnNames(features).filter(
    (_, index) => !(features instanceof Table) || features.columns[index].type === "number",
  );
  if (numericNames.length > MAX_COLUMN_COUNT) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `findIdentities takes at most ${MAX_COLUMN_COUNT} numeric columns; got ${numericNames.length}. Select fewer.`,
    );
  }
  const table = viewAsTable(features).select(numericNames);
  const sampleRowCount = Math.min(table.rows, MAX_SAMPLE_ROW_COUNT);
  const rowIndices = createIndexRange(sampleRowCount).map((index) => (index * table.rows) / sampleRowCount);
  const columns = numericNames.map((name) => inferRounding(name, table.numbers(name), rowIndices));
  const relations = (["linear", "multiplicative"] as const)
    .flatMap((kind) => searchRelations(kind, columns, rowIndices))
    .sort((first, second) => first.predictors.length - second.predictors.length);

  const identities: Identity[] = [];
  for (const relation of relations) {
    const names = getRelationColumns(relation).map(({ name }) => name);
    // Skips a repeat of an earlier identity, or one that only adds columns to it.
    if (identities.some((identity) => identity.columns.every((name) => names.includes(name)))) continue;
    const { kind, target, predictors, maxError, rowCount } = relation;
    const isShorter = (other: Relation): boolean =>
      other.kind === kind && other.target === target && other.predictors.length < predictors.length;
    if (relations.some(isShorter)) continue;
    identities.push(Object.freeze({ columns: names, expression: formatRelation(relation), maxError, rowCount }));
  }
  return Object.freeze(withDisplay(identities, createReport));
}
