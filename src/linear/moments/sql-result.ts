// Converts the result set of the moments query to moments.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { type CrossProducts, mergeCrossProducts } from "../../linalg/merge-cross-products.ts";
import { checkMoments, countMomentColumns, type FoldMoments, type Moments } from "../../stats/moments.ts";
import { parseIsoTime } from "../../table/parse-date.ts";
import type { Schema } from "../../table/schema.ts";
import { assertMomentsSize, compareFoldIds, packFold } from "./merge.ts";
import {
  type MomentsQuery,
  planQuery,
  type QueryPlan,
  STATE_MISSING_VALUE,
  STATE_NEGATIVE_WEIGHT,
  STATE_VALID,
} from "./sql.ts";

type ResultRow = Readonly<Record<string, unknown>>;

/** The moments of the rows that share a fold and all text levels. Means are relative to the query's column shifts. */
interface GroupMoments {
  readonly levels: readonly string[];
  readonly logWeight: number;
  readonly crossProducts: CrossProducts;
}

function readField(row: ResultRow, name: string): unknown {
  const value = row?.[name];
  if (value !== undefined && value !== null) return value;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `A result row has no field ${formatValue(name)}. Pass the rows as objects, and the same query that was passed to momentsSql.`,
  );
}

/** Drivers return counts as bigints; JSON returns counts and infinities as strings. */
function readNumberField(row: ResultRow, name: string): number {
  return Number(readField(row, name));
}

function readGroup(row: ResultRow, { numericNames, textNames, weights }: QueryPlan): GroupMoments {
  const columnCount = numericNames.length;
  const weight = readNumberField(row, "weight");
  if (weight === Infinity)
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `Column ${formatValue(weights)} contains an infinite weight. Filter such rows out.`,
      { columnName: weights },
    );
  const isNonConstant = numericNames.map((name, index) => {
    const [min, max] = [readNumberField(row, `least_${index}`), readNumberField(row, `most_${index}`)];
    if (Number.isFinite(min) && Number.isFinite(max)) return min < max;
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `Column ${formatValue(name)} contains an infinite value. Filter such rows out.`,
      { columnName: name },
    );
  });
  // A constant column gets exact zeros; otherwise a fit would treat its rounding error as variance.
  const means = Float64Array.from(isNonConstant, (isVarying, index) =>
    isVarying
      ? readNumberField(row, `sum_${index}`) / weight
      : readNumberField(row, `least_${index}`) - readNumberField(row, `origin_${index}`),
  );
  const products = new Float64Array(columnCount * columnCount);
  for (let firstIndex = 0; firstIndex < columnCount; firstIndex++) {
    for (let secondIndex = 0; secondIndex <= firstIndex; secondIndex++) {
      const centeredProduct =
        readNumberField(row, `product_${firstIndex}_${secondIndex}`) - weight * means[firstIndex] * means[secondIndex];
      if (!isNonConstant[firstIndex] || !isNonConstant[secondIndex]) continue;
      products[firstIndex * columnCount + secondIndex] = products[secondIndex * columnCount + firstIndex] =
        firstIndex === secondIndex ? Math.max(0, centeredProduct) : centeredProduct;
    }
  }
  return {
    levels: textNames.map((_, index) => String(readField(row, `t${index}`))),
    logWeight: readNumberField(row, "log_weight"),
    crossProducts: { rowCount: readNumberField(row, "row_count"), weight, means, products },
  };
}

/** The moment column index of each numeric column (the target last) and of each level of each text column. */
function findColumnIndices(schema: Schema): { numericIndices: number[]; levelIndices: Map<string, number>[] } {
  const columnIndices = { numericIndices: [] as number[], levelIndices: [] as Map<string, number>[] };
  let nextIndex = 0;
  for (const levels of schema.levels) {
    if (levels) columnIndices.levelIndices.push(new Map(levels.map((level) => [level, nextIndex++])));
    else columnIndices.numericIndices.push(nextIndex++);
  }
  columnIndices.numericIndices.push(nextIndex);
  return columnIndices;
}

/** One fold's cross-products. Within a group each indicator is constant, so its products come from the groups' totals. */
function combineGroups(groups: readonly GroupMoments[], schema: Schema, shifts: readonly number[]): CrossProducts {
  const columnCount = countMomentColumns(schema);
  const { numericIndices, levelIndices } = findColumnIndices(schema);
  const pooledProducts = mergeCrossProducts(groups.map(({ crossProducts }) => crossProducts));
  const [means, products] = [new Float64Array(columnCount), new Float64Array(columnCount * columnCount)];
  for (const { levels, crossProducts } of groups) {
    const indicators = levels.map((level, index) => levelIndices[index].get(level) as number);
    for (const indicator of indicators) {
      for (const otherIndex of indicators) products[indicator * columnCount + otherIndex] += crossProducts.weight;
      for (const [index, columnIndex] of numericIndices.entries()) {
        products[indicator * columnCount + columnIndex] +=
          crossProducts.weight * (crossProducts.means[index] - pooledProducts.means[index]);
        products[columnIndex * columnCount + indicator] = products[indicator * columnCount + columnIndex];
      }
    }
  }
  const indicators = levelIndices.flatMap((levels) => [...levels.values()]);
  const weights = indicators.map((indicator) => products[indicator * columnCount + indicator]);
  for (const [index, indicator] of indicators.entries()) {
    means[indicator] = weights[index] / pooledProducts.weight;
    for (let otherIndex = 0; otherIndex < indicators.length; otherIndex++)
      products[indicator * columnCount + indicators[otherIndex]] -= means[indicator] * weights[otherIndex];
  }
  for (const [index, columnIndex] of numericIndices.entries()) {
    means[columnIndex] = shifts[index] + pooledProducts.means[index];
    for (const [otherIndex, otherColumnIndex] of numericIndices.entries())
      products[columnIndex * columnCount + otherColumnIndex] =
        pooledProducts.products[index * numericIndices.length + otherIndex];
  }
  return { ...pooledProducts, means, products };
}

/** The query returns a fold id as text, which any client can serialize, and its SQL type. */
function readFoldId(row: ResultRow, { folds }: QueryPlan): FoldMoments["id"] {
  const text = String(readField(row, "fold"));
  if (folds === undefined) return null;
  const sqlType = String(readField(row, "fold_type"));
  if (sqlType === "boolean") return Number(text === "true");
  if (/^(?:date|timestamp)/.test(sqlType)) return Number.isNaN(parseIsoTime(text)) ? text : parseIsoTime(text);
  const isNumber =
    /^(?:double|float|decimal|u?integer|\w*int$)/.test(sqlType) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER;
  return isNumber ? Number(text) : text;
}

/** The moments in the result of `momentsSql(query)`. Each row is an object, keyed by the result's column names. */
export function momentsFromSql(result: readonly object[], query: MomentsQuery): Moments {
  return readMomentsResult("momentsFromSql", result, planQuery("momentsFromSql", query));
}

/** {@link momentsFromSql} for a validated query. */
export function readMomentsResult(caller: string, result: readonly object[], plan: QueryPlan): Moments {
  if (!Array.isArray(result as unknown))
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${caller}: result must be an array of rows; got ${formatValue(result)}.`,
    );
  const filterRowsByState = (state: number): ResultRow[] =>
    (result as ResultRow[]).filter((row) => readNumberField(row, "state") === state);
  const countRowsByState = (state: number): number =>
    filterRowsByState(state).reduce((sum, row) => sum + readNumberField(row, "row_count"), 0);
  const [validRows, droppedRowCount] = [filterRowsByState(STATE_VALID), countRowsByState(STATE_MISSING_VALUE)];
  if (countRowsByState(STATE_NEGATIVE_WEIGHT) > 0)
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `Column ${formatValue(plan.weights)} is negative in ${countRowsByState(STATE_NEGATIVE_WEIGHT)} rows. Weights must be at least 0.`,
      { columnName: plan.weights },
    );
  if (droppedRowCount > 0 && plan.missing !== "drop") {
    throw new ShrinkfitError(
      "MISSING_VALUE",
      `${droppedRowCount} rows have a NULL or NaN. To drop them, set { missing: "drop" } in the query; or impute them in a subquery.`,
    );
  }
  if (validRows.some((row) => `origin_${plan.numericNames.length}` in row || `t${plan.textNames.length}` in row))
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      "result has more columns than query specifies. Pass the same query that was passed to momentsSql.",
    );

  const groupsByFold = new Map<FoldMoments["id"], GroupMoments[]>();
  for (const row of validRows) {
    const id = readFoldId(row, plan);
    (groupsByFold.get(id) ?? (groupsByFold.set(id, []).get(id) as GroupMoments[])).push(readGroup(row, plan));
  }
  const groups = [...groupsByFold.values()].flat();
  const levels = plan.columns.map((name) => {
    const index = plan.textNames.indexOf(name);
    return index < 0 ? null : [...new Set(groups.map((group) => group.levels[index]))].sort();
  });
  const schema = { names: [...plan.columns], levels };
  assertMomentsSize(schema, groupsByFold.size);
  const shifts =
    validRows.length > 0 ? plan.numericNames.map((_, index) => readNumberField(validRows[0], `origin_${index}`)) : [];
  const folds = Array.from(groupsByFold, ([id, foldGroups]) => {
    const logWeight = foldGroups.reduce((sum, group) => sum + group.logWeight, 0);
    return packFold(id, logWeight, combineGroups(foldGroups, schema, shifts));
  }).sort((first, second) => compareFoldIds(first.id, second.id));
  const moments = { kind: "moments", version: 1, ...schema, target: plan.target, droppedRows: droppedRowCount, folds };
  checkMoments(moments);
  return moments;
}
