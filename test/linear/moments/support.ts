import type { MomentsQuery } from "../../../src/linear/moments/sql.ts";
import type { Moments } from "../../../src/stats/moments.ts";
import { createGenerator } from "../../support/random.ts";

export const QUOTED_COLUMN_NAME = 'reach "net"; -- it\'s `x`';
export const DOTTED_COLUMN_NAME = "cost.per click";

/** Ad rows with names that need quoting, two text columns, a constant, zero weights, fold ids and optional missing values. */
export function generateAdRows(rowCount: number, { offset = 0, hasMissingValues = false } = {}) {
  const { uniform, normal } = createGenerator(5);
  return Array.from({ length: rowCount }, (_, row) => {
    const [reach, cost, placementCode] = [normal(), normal(), Math.floor(3 * uniform())];
    return {
      [QUOTED_COLUMN_NAME]: offset + reach,
      placement: hasMissingValues && row % 17 === 3 ? null : ["story", "feed", "it's"][row < 40 ? 0 : placementCode],
      [DOTTED_COLUMN_NAME]: hasMissingValues && row % 13 === 5 ? null : offset + cost + reach / 2,
      select: uniform() < 0.4 ? "yes" : "no",
      constant: 0.1,
      cpm: hasMissingValues && row % 29 === 7 ? null : offset + 2 * reach - cost + placementCode + normal(),
      w: row % 11 === 0 && row % 13 !== 5 && row % 17 !== 3 && row % 29 !== 7 ? 0 : 0.5 + uniform(),
      fold: 5 * (row % 4),
    };
  });
}

/** The query for {@link generateAdRows} stored in `table`. */
export function createAdQuery(dialect: MomentsQuery["dialect"], table: MomentsQuery["table"]): MomentsQuery {
  const columns = [QUOTED_COLUMN_NAME, "placement", DOTTED_COLUMN_NAME, "select", "constant"];
  return { dialect, table, columns, categorical: ["placement", "select"], target: "cpm", weights: "w", folds: "fold" };
}

/** The maximum difference between two moments, relative to max(1, |value|); Infinity if their metadata differ. */
export function computeMomentsDifference(first: Moments, second: Moments): number {
  const serializeMetadata = ({ folds, ...metadata }: Moments): string =>
    JSON.stringify([
      metadata.names,
      metadata.levels,
      metadata.target,
      metadata.droppedRows,
      folds.map(({ id, rows: rowCount }) => [id, rowCount]),
    ]);
  const flattenValues = ({ folds }: Moments): number[] =>
    folds.flatMap(({ weight, logWeight, means, products }) => [
      weight,
      logWeight,
      ...means,
      ...products.map((product) => product / weight),
    ]);
  if (serializeMetadata(first) !== serializeMetadata(second)) return Infinity;
  const expected = flattenValues(second);
  return flattenValues(first).reduce(
    (maxDifference, value, index) =>
      Math.max(maxDifference, Math.abs(value - expected[index]) / Math.max(1, Math.abs(value))),
    0,
  );
}
