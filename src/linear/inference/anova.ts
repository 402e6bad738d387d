import { type DisplayTable, withDisplay } from "../../core/display.ts";
import { fDistribution } from "../../stats/distributions.ts";
import { getColumnRanges } from "../column-ranges.ts";
import { countResidualDegreesOfFreedom, type OlsFit } from "../ols/state.ts";

/** One row of an ANOVA table. `fStatistic` and `pValue` are NaN for a row without a test. */
export interface AnovaRow {
  readonly name: string;
  readonly degreesOfFreedom: number;
  readonly sumOfSquares: number;
  readonly meanSquare: number;
  readonly fStatistic: number;
  readonly pValue: number;
}

/** The analysis of variance. Its tests assume constant error variance, regardless of the option `robust`. */
export interface Anova {
  /** Sequential (type I) sums of squares for the columns of x, as in R's `anova`. A text column is one row. */
  readonly terms: readonly AnovaRow[];
  readonly regression: AnovaRow;
  readonly residual: AnovaRow;
  /** About the mean, or about 0 without an intercept. */
  readonly total: AnovaRow;
}

/** The p-value of an F statistic, or NaN without degrees of freedom. */
function computeFPValue(
  statistic: number,
  numeratorDegreesOfFreedom: number,
  denominatorDegreesOfFreedom: number,
): number {
  return numeratorDegreesOfFreedom > 0 && denominatorDegreesOfFreedom > 0
    ? fDistribution(numeratorDegreesOfFreedom, denominatorDegreesOfFreedom).upperTail(statistic)
    : Number.NaN;
}

/**
 * Refers a Wald statistic, divided by its `degreesOfFreedom`, to an F distribution. The cluster jackknife's covariance
 * is a sum over the groups, so it takes Hotelling's correction, without which joint tests on few groups reject too often.
 */
export function createFTest(
  { robust, groupCount }: { readonly robust?: string; readonly groupCount?: number },
  fStatistic: number,
  degreesOfFreedom: number,
  residualDegreesOfFreedom: number,
): { statistic: number; pValue: number; denominatorDegreesOfFreedom: number } {
  const isJackknife = robust === "HC3" && groupCount !== undefined;
  const denominatorDegreesOfFreedom = isJackknife
    ? Math.max(0, groupCount - degreesOfFreedom)
    : residualDegreesOfFreedom;
  const statistic = isJackknife
    ? (fStatistic * (denominatorDegreesOfFreedom || Number.NaN)) / (groupCount - 1)
    : fStatistic;
  const pValue = computeFPValue(statistic, degreesOfFreedom, denominatorDegreesOfFreedom);
  return { statistic, pValue, denominatorDegreesOfFreedom };
}

function createAnovaGrid({ terms, regression, residual, total }: Anova): DisplayTable {
  return {
    header: ["source", "df", "sum of squares", "mean square", "F", "p"],
    rows: [...terms, regression, residual, total].map((row) => Object.values(row)),
  };
}

/** The analysis of variance of a fit. */
export function computeAnova(fit: OlsFit): Anova {
  const { kept: pivotColumns, gains: sequentialSumsOfSquares, rss, predictor } = fit;
  const residualDegreesOfFreedom = Math.max(0, countResidualDegreesOfFreedom(fit));

  function createAnovaRow(name: string, degreesOfFreedom: number, sumOfSquares: number, isTested: boolean): AnovaRow {
    const meanSquare = degreesOfFreedom > 0 ? sumOfSquares / degreesOfFreedom : Number.NaN;
    const fStatistic =
      isTested && residualDegreesOfFreedom > 0 ? meanSquare / (rss / residualDegreesOfFreedom) : Number.NaN;
    const pValue = computeFPValue(fStatistic, degreesOfFreedom, residualDegreesOfFreedom);
    return Object.freeze({ name, degreesOfFreedom, sumOfSquares, meanSquare, fStatistic, pValue });
  }

  const computeSum = (values: Float64Array): number => values.reduce((total, value) => total + value, 0);
  let endIndex = 0;
  const terms = getColumnRanges(predictor.schema, predictor.coding).flatMap(({ name, end }) => {
    const startIndex = endIndex;
    while (pivotColumns[endIndex] < end) endIndex++;
    return endIndex > startIndex
      ? [
          createAnovaRow(
            name,
            endIndex - startIndex,
            computeSum(sequentialSumsOfSquares.subarray(startIndex, endIndex)),
            true,
          ),
        ]
      : [];
  });
  const anova = {
    terms: Object.freeze(terms),
    regression: createAnovaRow("Regression", pivotColumns.length, computeSum(sequentialSumsOfSquares), true),
    residual: createAnovaRow("Residual", residualDegreesOfFreedom, rss, false),
    total: createAnovaRow(
      "Total",
      pivotColumns.length + residualDegreesOfFreedom,
      computeSum(sequentialSumsOfSquares) + rss,
      false,
    ),
  };
  return Object.freeze(
    withDisplay(anova, () => ({
      title: "Analysis of variance, sequential (type I): each row is adjusted only for those above it",
      parts: [createAnovaGrid(anova)],
    })),
  );
}
