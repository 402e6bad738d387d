// Generates the SQL that computes moments inside a database, so that no rows are transferred.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createArrayRule,
  createEnumRule,
  createIntegerRule,
  createUnionRule,
  stringRule,
  withForeignNames,
} from "../../core/options.ts";
import { formatDouble, formatIsMissing, quoteName } from "../../core/sql-dialect.ts";

/** The specification of a moments query. Pass the same object to `momentsSql` and `momentsFromSql`. */
export interface MomentsQuery {
  readonly dialect: "duckdb" | "spark";
  /** A table or view; or the parts of its name, such as `["warehouse", "ads"]`. */
  readonly table?: string | readonly string[];
  /** A SELECT statement to use instead of `table`. It is inserted into the query verbatim, unescaped. */
  readonly subquery?: string;
  /** The feature columns, in order. */
  readonly columns: readonly string[];
  /** Which of them are text or codes. The others must cast to DOUBLE. */
  readonly categorical?: readonly string[];
  readonly target: string;
  /** A column of weights. A row of weight 0 counts as deleted. */
  readonly weights?: string;
  /** A column of fold ids; or a fold count, with rows assigned by a hash of their values. */
  readonly folds?: string | number;
  /** Seed of that hash. Default 0. */
  readonly seed?: number;
  /** What to do if rows have a NULL or NaN in any of these columns. Default "error". */
  readonly missing?: "error" | "drop";
}

/** A validated query, with its columns grouped by type. The target is the last of `numericNames`. */
export interface QueryPlan extends MomentsQuery {
  readonly numericNames: readonly string[];
  readonly textNames: readonly string[];
}

/** The `state` of a result row: valid, or the reason that its rows are excluded. */
export const STATE_VALID = 0;
export const STATE_MISSING_VALUE = 1;
export const STATE_NEGATIVE_WEIGHT = 2;
const STATE_ZERO_WEIGHT = 3;

/** The query has one aggregate per column pair, and an engine's time is superlinear in the aggregate count. */
const MAX_NUMERIC_COLUMNS = { duckdb: 150, spark: 50 };

/** Validates a query specification. */
export function planQuery(caller: string, uncheckedQuery: MomentsQuery): QueryPlan {
  const nameListRule = createArrayRule(stringRule);
  const query = checkOptions(caller, uncheckedQuery, {
    dialect: createEnumRule("duckdb", "spark"),
    table: withForeignNames(createUnionRule(stringRule, nameListRule), "from"),
    subquery: withForeignNames(stringRule, "query", "sql"),
    columns: withForeignNames(nameListRule, "x", "features"),
    categorical: withForeignNames(nameListRule, "text"),
    target: withForeignNames(stringRule, "y"),
    weights: stringRule,
    folds: createUnionRule(stringRule, createIntegerRule(2, 1000)),
    seed: createIntegerRule(0),
    missing: createEnumRule("error", "drop"),
  });
  const createOptionError = (reason: string): ShrinkfitError =>
    new ShrinkfitError("INVALID_OPTION", `${caller}: ${reason}.`);
  const missingOption = (["dialect", "columns", "target"] as const).find((name) => query[name] === undefined);
  if (missingOption) throw createOptionError(`${missingOption} is required`);
  if ((query.table === undefined) === (query.subquery === undefined))
    throw createOptionError("specify either table or subquery");
  if (typeof query.folds !== "number") assertOptionsUnset(caller, query, ["seed"], "unless folds is a count");
  const { columns, categorical = [], target } = query;
  const unknownColumn = categorical.find((name) => !columns.includes(name));
  if (unknownColumn !== undefined)
    throw createOptionError(
      `categorical contains ${formatValue(unknownColumn)}, which is not in columns. Add it to columns`,
    );
  const seenNames = new Set<string>();
  for (const name of [...columns, target]) {
    if (seenNames.has(name.toLowerCase()))
      throw createOptionError(
        `${formatValue(name)} occurs twice in columns and target (SQL identifiers are case-insensitive). Remove one`,
      );
    seenNames.add(name.toLowerCase());
  }
  const numericNames = [...columns.filter((name) => !categorical.includes(name)), target];
  const maxColumnCount = MAX_NUMERIC_COLUMNS[query.dialect];
  if (numericNames.length - 1 > maxColumnCount) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `A ${query.dialect} query supports at most ${maxColumnCount} numeric columns; got ${numericNames.length - 1}. Export the rows, and use accumulateMoments on each partition.`,
    );
  }
  return { ...query, numericNames, textNames: columns.filter((name) => categorical.includes(name)) };
}

function buildSelect(expressions: readonly string[], clauses: string): string {
  return `SELECT\n  ${expressions.join(",\n  ")}\n${clauses}`;
}

/** A column's level, as the engine spells it; NULL for NaN. A float32 is spelled as the double that drivers return. */
function formatLevelExpression(column: string, dialect: MomentsQuery["dialect"]): string {
  const text = `CAST(${column} AS STRING)`;
  const widenedText = `CAST(CAST(CAST(${text} AS FLOAT) AS DOUBLE) AS STRING)`;
  return `CASE WHEN ${formatIsMissing(column, dialect)} THEN NULL WHEN lower(typeof(${column})) = 'float' THEN ${widenedText} ELSE ${text} END`;
}

/** Aliases the user's columns: `x0`... for numeric, `t0`... for text, `w`, `fold`, and `s0`... for `sumColumns`. */
export function buildAliasQuery(
  { dialect, table, subquery, numericNames, textNames, weights, folds, seed = 0 }: QueryPlan,
  sumColumns: readonly string[] = [],
): string {
  const qualifyColumn = (name: string): string => `source.${quoteName(name, dialect)}`;
  const hashArguments = [seed, ...[...numericNames, ...textNames].map(qualifyColumn)].join(", ");
  const foldHashExpression =
    dialect === "spark" ? `pmod(xxhash64(${hashArguments}), ${folds})` : `hash(hash(${hashArguments})) % ${folds}`;
  const foldExpression =
    typeof folds === "string"
      ? formatLevelExpression(qualifyColumn(folds), dialect)
      : folds
        ? `CAST(${foldHashExpression} AS INTEGER)`
        : "0";
  const source =
    subquery === undefined
      ? [table ?? []]
          .flat()
          .map((identifier) => quoteName(identifier, dialect))
          .join(".")
      : `(\n${subquery.replace(/;\s*$/, "")}\n)`;
  return buildSelect(
    [
      ...numericNames.map((name, index) => `CAST(${qualifyColumn(name)} AS DOUBLE) AS x${index}`),
      ...textNames.map((name, index) => `${formatLevelExpression(qualifyColumn(name), dialect)} AS t${index}`),
      `CAST(${weights === undefined ? 1 : qualifyColumn(weights)} AS DOUBLE) AS w`,
      ...sumColumns.map((name, index) => `${qualifyColumn(name)} AS s${index}`),
      `${foldExpression} AS fold`,
      `${typeof folds === "string" ? `lower(typeof(${qualifyColumn(folds)}))` : "'int'"} AS fold_type`,
    ],
    `FROM ${source} AS source`,
  );
}

/**
 * One aggregate query whose result `momentsFromSql` converts to moments. It scans the table twice, first for the means
 * used for centering, and returns one row per fold and observed combination of text levels.
 */
export function momentsSql(query: MomentsQuery): string {
  return buildMomentsSql(planQuery("momentsSql", query));
}

/** The moments query. It also sums each of `sumColumns`, as `total_0`...; with known `shifts`, it scans the table once. */
export function buildMomentsSql(
  plan: QueryPlan,
  { sumColumns = [], shifts }: { sumColumns?: readonly string[]; shifts?: readonly number[] } = {},
): string {
  const numericIndices = plan.numericNames.map((_, index) => index);
  const groupKeys = ["fold", "fold_type", ...plan.textNames.map((_, index) => `t${index}`)];
  const missingConditions = [
    ...["w", ...numericIndices.map((index) => `x${index}`)].map((name) => `${name} IS NULL OR isnan(${name})`),
    ...groupKeys.map((key) => `${key} IS NULL`),
  ];
  const stateExpression = `CASE WHEN w = 0 THEN ${STATE_ZERO_WEIGHT} WHEN w < 0 THEN ${STATE_NEGATIVE_WEIGHT} ${missingConditions.map((condition) => `WHEN ${condition} THEN ${STATE_MISSING_VALUE}`).join("\n    ")} ELSE ${STATE_VALID} END`;
  const maskInvalidRows = (name: string): string => `CASE WHEN state = ${STATE_VALID} THEN ${name} END`;
  const weightPrefix = plan.weights === undefined ? "" : "w * ";
  const commonTableExpressions = {
    shrinkfit_renamed: buildAliasQuery(plan, sumColumns),
    shrinkfit_rows: `SELECT *, ${stateExpression} AS state FROM shrinkfit_renamed`,
    // No WHERE: Spark would infer its constraint for every subset of the aliased columns, and run out of memory.
    shrinkfit_origins: shifts
      ? `SELECT ${shifts.map((shift, index) => `${formatDouble(shift, plan.dialect)} AS o${index}`)}`
      : buildSelect(
          numericIndices.map((index) => `avg(${maskInvalidRows(`x${index}`)}) AS o${index}`),
          "FROM shrinkfit_rows",
        ),
    shrinkfit_centered: buildSelect(
      [
        "state",
        ...[...groupKeys, "w", ...sumColumns.map((_, index) => `s${index}`)].map(
          (name) => `${maskInvalidRows(name)} AS ${name}`,
        ),
        ...numericIndices.map(
          (index) =>
            `${maskInvalidRows(`x${index}`)} AS x${index}, o${index}, ${maskInvalidRows(`x${index} - o${index}`)} AS d${index}`,
        ),
      ],
      "FROM shrinkfit_rows CROSS JOIN shrinkfit_origins",
    ),
  };
  const aggregateQuery = buildSelect(
    [
      "state",
      ...groupKeys,
      "count(*) AS row_count, sum(w) AS weight, sum(ln(w)) AS log_weight",
      ...sumColumns.map((_, index) => `sum(s${index}) AS total_${index}`),
      ...numericIndices.flatMap((row) => [
        `min(o${row}) AS origin_${row}, min(x${row}) AS least_${row}, max(x${row}) AS most_${row}, sum(${weightPrefix}d${row}) AS sum_${row}`,
        numericIndices
          .slice(0, row + 1)
          .map((column) => `sum(${weightPrefix}d${row} * d${column}) AS product_${row}_${column}`)
          .join(", "),
      ]),
    ],
    `FROM shrinkfit_centered GROUP BY state, ${groupKeys.join(", ")}`,
  );
  // DuckDB would otherwise copy every row of an expression that is read twice.
  const materialization = plan.dialect === "duckdb" ? "NOT MATERIALIZED " : "";
  return `WITH ${Object.entries(commonTableExpressions)
    .map(([name, definition]) => `${name} AS ${materialization}(\n${definition}\n)`)
    .join(",\n")}\n${aggregateQuery}`;
}
