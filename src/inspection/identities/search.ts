// Proposes relations by least squares on a row sample: on the values for sums, and on their logarithms for products.
import { type Reduction, reduceColumns } from "../../linalg/qr/reduce.ts";
import { regressLastColumn } from "../../linalg/qr/solve.ts";
import { checkRelation, type Relation, type RelationFit, type RelationKind } from "./relation.ts";
import type { RoundedColumn } from "./rounding.ts";

/** A relation that holds in all rows. */
export type VerifiedRelation = Relation & RelationFit;

/** A column at the sampled rows, on the scale where the relation is linear. */
interface SampledColumn {
  readonly source: RoundedColumn;
  /** NaN where the value is missing or has no logarithm. */
  readonly values: Float64Array;
  /** Each value's rounding error, as a fraction of the column's range. 0 for integers. */
  readonly relativeErrors: Float64Array;
  readonly presentCount: number;
}

/** A regression uses this many rows, or four per column if that is more. */
const REGRESSION_ROW_COUNT = 128;
const MIN_RESIDUAL_DEGREES_OF_FREEDOM = 4;
/** No identity is sought where the residual norm exceeds this fraction of the target's norm. */
const MAX_RELATIVE_RESIDUAL = 0.2;
/** Below this fraction of a column's norm or range, a difference is floating-point error. */
const MIN_RELATIVE_ERROR = 1e-10;
/** Predictors with a smaller |t| are dropped together. */
const MIN_T_STATISTIC = 3;
const MAX_COEFFICIENT_DIGITS = 10;
/** Widens the rounding error bounds for coefficients that are no short decimals, and so have estimation error. */
const ESTIMATED_BOUND_FACTOR = 1.2;
/** Among at most this many related columns, every three are tested. */
const MAX_EXHAUSTIVE_COLUMNS = 24;

function sampleColumn(kind: RelationKind, source: RoundedColumn, rowIndices: Int32Array): SampledColumn {
  const originals = Float64Array.from(rowIndices, (row) => source.values[row]);
  const values = originals
    .map((value) => (kind === "linear" ? value : Math.log(Math.abs(value))))
    .map((value) => (Number.isFinite(value) ? value : Number.NaN));
  const present = values.filter(Number.isFinite).sort();
  const range = present[present.length - 1] - present[0];
  const relativeErrors = originals.map((value) =>
    source.isInteger ? 0 : source.getErrorBound(value) / (kind === "linear" ? 1 : Math.abs(value)) / range,
  );
  return { source, values, relativeErrors, presentCount: range > 0 ? present.length : 0 };
}

function selectPresentRows(rows: readonly number[], { values }: SampledColumn): number[] {
  return rows.filter((row) => !Number.isNaN(values[row]));
}

/** Reduces the columns on evenly spaced complete rows, each weighted by the inverse square of its rounding error. */
function reduceCompleteRows(columns: readonly SampledColumn[]): Reduction | undefined {
  const completeRows = columns.reduce(selectPresentRows, [...columns[0].values.keys()]);
  if (completeRows.length < columns.length + MIN_RESIDUAL_DEGREES_OF_FREEDOM) return undefined;
  const rowCount = Math.min(completeRows.length, Math.max(REGRESSION_ROW_COUNT, 4 * columns.length));
  const rows = Array.from(
    { length: rowCount },
    (_, index) => completeRows[Math.floor((index * completeRows.length) / rowCount)],
  );
  const errors = Float64Array.from(rows, (row) =>
    columns.reduce((sum, column) => sum + column.relativeErrors[row], MIN_RELATIVE_ERROR),
  );
  // Flooring the errors at their median keeps a few precise rows from taking all the weight.
  const medianError = errors.toSorted()[rowCount >> 1];
  const weights = errors.map((error) => (medianError / Math.max(error, medianError)) ** 2);
  return reduceColumns(
    columns.map(({ values }) => Float64Array.from(rows, (row) => values[row])),
    { weights, threads: 1 },
  );
}

/** The relation of the last column to the others, with the shortest decimal coefficients that satisfy every row. */
function fitRelation(kind: RelationKind, columns: readonly SampledColumn[]): VerifiedRelation | undefined {
  const reduction = reduceCompleteRows(columns);
  if (!reduction) return undefined;
  const solution = regressLastColumn(reduction);
  if (solution.residualNorms[0] > MAX_RELATIVE_RESIDUAL) return undefined;
  const predictors = columns.map(({ source }) => source);
  const target = predictors.pop() as RoundedColumn;
  for (let digitCount = 1; digitCount <= MAX_COEFFICIENT_DIGITS + 1; digitCount++) {
    const isEstimated = digitCount > MAX_COEFFICIENT_DIGITS;
    const roundToDigits = (value: number): number => (isEstimated ? value : Number(value.toPrecision(digitCount)));
    const coefficients = Array.from(solution.coefficients, (value) =>
      kind === "linear" ? roundToDigits(value) : Math.round(2 * value) / 2,
    );
    if (coefficients.includes(0)) return undefined;
    const intercept = coefficients.reduce(
      (sum, coefficient, index) => sum - coefficient * reduction.means[index],
      reduction.means[predictors.length],
    );
    const scale = roundToDigits(Math.exp(intercept));
    for (const constant of kind === "linear" ? [0, roundToDigits(intercept)] : [scale, -scale]) {
      const relation = { kind, target, predictors, coefficients, constant };
      const fit = checkRelation(relation, isEstimated ? ESTIMATED_BOUND_FACTOR : 1);
      if (fit) return { ...relation, ...fit };
    }
  }
  return undefined;
}

/** Backward elimination by |t|. Returns the nested predictor sets that still explain the last column, smallest first. */
function eliminatePredictors(reduction: Reduction): number[][] {
  const predictorSets: number[][] = [];
  let predictors = [...reduction.means.keys()].slice(0, -1);
  while (predictors.length > 0) {
    const { pivotColumns, slopes, inverse, residualNorms } = regressLastColumn(reduction, predictors);
    if (residualNorms[0] > MAX_RELATIVE_RESIDUAL) break;
    const sigma = Math.max(residualNorms[0], MIN_RELATIVE_ERROR) / Math.sqrt(reduction.rowCount - pivotColumns.length);
    const statistics = pivotColumns.map((_, row) => {
      const inverseRow = pivotColumns.map((__, column) => inverse.get(row, column));
      return Math.abs(slopes.data[row]) / (sigma * Math.hypot(...inverseRow));
    });
    const threshold = Math.min(...statistics);
    if (threshold >= MIN_T_STATISTIC) predictorSets.unshift([...pivotColumns]);
    predictors = pivotColumns.filter((_, index) => statistics[index] > Math.max(threshold, MIN_T_STATISTIC));
  }
  return predictorSets;
}

/** The shortest relation between `target` and some of `candidates` that backward elimination finds. */
function findRelationOfTarget(
  kind: RelationKind,
  target: SampledColumn,
  candidates: readonly SampledColumn[],
): VerifiedRelation | undefined {
  // A candidate is skipped if its missing values would leave too few complete rows.
  let rows = selectPresentRows([...target.values.keys()], target);
  const eligible: SampledColumn[] = [];
  for (const candidate of candidates) {
    const remainingRows = selectPresentRows(rows, candidate);
    if (remainingRows.length < Math.max(target.presentCount / 4, eligible.length + 2 + MIN_RESIDUAL_DEGREES_OF_FREEDOM))
      continue;
    eligible.push(candidate);
    rows = remainingRows;
  }
  const reduction = eligible.length > 0 && reduceCompleteRows([...eligible, target]);
  for (const predictorSet of reduction ? eliminatePredictors(reduction) : []) {
    const relation = fitRelation(kind, [...predictorSet.map((index) => eligible[index]), target]);
    if (relation) return relation;
  }
  return undefined;
}

/** The columns of a relation, its target first. */
export function getRelationColumns({ target, predictors }: Relation): RoundedColumn[] {
  return [target, ...predictors];
}

/** Solves a linear relation for its total, if exactly one column is a positive combination of the others. */
function solveForTotal(relation: VerifiedRelation, columns: readonly SampledColumn[]): VerifiedRelation {
  const positive = relation.predictors.filter((_, index) => relation.coefficients[index] > 0);
  if (relation.kind !== "linear" || positive.length !== 1 || relation.predictors.length < 2) return relation;
  const members = columns.filter(({ source }) => getRelationColumns(relation).includes(source));
  const isTotal = ({ source }: SampledColumn): number => Number(source === positive[0]);
  return (
    fitRelation(
      "linear",
      members.toSorted((first, second) => isTotal(first) - isTotal(second)),
    ) ?? relation
  );
}

/** The relations of one kind: one for each dependent column, and every implied one among three columns. */
export function searchRelations(
  kind: RelationKind,
  sources: readonly RoundedColumn[],
  rowIndices: Int32Array,
): VerifiedRelation[] {
  // A derived column is missing wherever one of its inputs is, and is rarely an integer, so it sorts after them.
  const columns = sources
    .map((source) => sampleColumn(kind, source, rowIndices))
    .filter(({ presentCount }) => presentCount > 0)
    .sort(
      (first, second) =>
        second.presentCount - first.presentCount || Number(second.source.isInteger) - Number(first.source.isInteger),
    );
  const relations: VerifiedRelation[] = [];
  const independent: SampledColumn[] = [];
  for (const target of columns) {
    const relation = findRelationOfTarget(kind, target, independent);
    if (relation) relations.push(relation);
    else independent.push(target);
  }
  // A column that is proportional to another would only repeat that column's relations.
  const duplicates = new Set(relations.filter(({ predictors }) => predictors.length === 1).map(({ target }) => target));
  const related = new Set(relations.flatMap(getRelationColumns)).difference(duplicates);
  const members = related.size > MAX_EXHAUSTIVE_COLUMNS ? [] : columns.filter(({ source }) => related.has(source));
  for (const [thirdIndex, third] of members.entries()) {
    for (const [secondIndex, second] of members.slice(0, thirdIndex).entries()) {
      const pair = fitRelation(kind, [second, third]);
      const triples = pair
        ? [pair]
        : members.slice(0, secondIndex).map((first) => fitRelation(kind, [first, second, third]));
      relations.push(...triples.filter((relation) => relation !== undefined));
    }
  }
  return relations.map((relation) => solveForTotal(relation, columns));
}
