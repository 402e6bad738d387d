// Tests of several terms at once, for every model with `terms` and `covariance`.
import { withDisplay } from "../../core/display.ts";
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { computeCholeskyFactor, solveCholesky } from "../../linalg/dense/cholesky.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { dot } from "../../linalg/panels.ts";
import { chiSquaredDistribution } from "../../stats/distributions.ts";
import { type ColumnRange, getColumnRanges } from "../column-ranges.ts";
import { createFTest } from "./anova.ts";
import { formatPValue, formatSignificanceStars, type InferenceContext, type Term } from "./terms.ts";

/** A model with standard errors: least squares, a GLM, logistic or Cox regression. */
export interface ModelWithCovariance {
  readonly terms: readonly Term[];
  readonly covariance: Matrix;
  readonly robust?: string;
  readonly groupCount?: number;
}

/** A test that several coefficients are all 0. NaN where their covariance is undefined or singular. */
export interface TermTest {
  readonly name: string;
  /** F for least squares and for clustered errors, and otherwise chi-squared. */
  readonly statistic: number;
  /** The number of coefficients tested. */
  readonly degreesOfFreedom: number;
  readonly pValue: number;
}

/** The internal context of a model. Throws if it has no inference. */
export function readInferenceContext(functionName: string, model: ModelWithCovariance): InferenceContext {
  const context = (model as { inference?: InferenceContext } | undefined)?.inference;
  if (context?.predictor) return context;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `${functionName}: model must have terms and covariance, as those of fitLinearRegression, fitGlm and ` +
      `fitLogisticRegression do; got ${formatValue(model)}.`,
  );
}

/** bᵀV⁻¹b of the terms at `termIndices`, through their correlation matrix. */
export function computeWaldStatistic(
  { terms, covariance }: ModelWithCovariance,
  termIndices: readonly number[],
): number {
  const size = termIndices.length;
  if (size === 0) return 0;
  const correlations = Matrix.zeros(size, size);
  for (const [column, second] of termIndices.entries()) {
    const values = correlations.column(column);
    for (const [row, first] of termIndices.entries())
      values[row] = covariance.get(first, second) / terms[first].standardError / terms[second].standardError;
  }
  const factor = computeCholeskyFactor(correlations, 1e-12);
  if (termIndices.some((_, index) => !(factor.get(index, index) > 0))) return Number.NaN;
  const statistics = Float64Array.from(termIndices, (termIndex) => terms[termIndex].statistic);
  return dot(statistics, solveCholesky(factor, statistics));
}

/** The test of a chi-squared statistic of `model`, as an F test if there are `residualDegreesOfFreedom`. */
export function createTest(
  model: ModelWithCovariance,
  chiSquared: number,
  degreesOfFreedom: number,
  residualDegreesOfFreedom?: number,
): Omit<TermTest, "name"> & { readonly denominatorDegreesOfFreedom: number | undefined } {
  if (residualDegreesOfFreedom !== undefined)
    return {
      degreesOfFreedom,
      ...createFTest(model, chiSquared / degreesOfFreedom, degreesOfFreedom, residualDegreesOfFreedom),
    };
  const pValue = chiSquaredDistribution(degreesOfFreedom).upperTail(chiSquared);
  return { degreesOfFreedom, statistic: chiSquared, pValue, denominatorDegreesOfFreedom: undefined };
}

/** Whether `outer` is an interaction that includes all the variables of `inner`, and more. */
function containsTerm(outer: ColumnRange, inner: ColumnRange): boolean {
  const { variables = [inner.name] } = inner;
  return outer !== inner && variables.every((variable) => outer.variables?.includes(variable));
}

/**
 * Type II Wald tests, as in R's `car::Anova`: a text column or formula term is tested as a whole, adjusted for all
 * terms except the interactions that contain it. They use the model's robust or clustered covariance, if it has one.
 */
export function testTerms(model: ModelWithCovariance): readonly TermTest[] {
  const { predictor, denominatorDegreesOfFreedom } = readInferenceContext("testTerms", model);
  const { terms } = model;
  const ranges = getColumnRanges(predictor.schema, predictor.coding);
  // The reference class of a multinomial model has an intercept but no terms.
  const outputCount = Math.max(1, predictor.intercepts.length - 1);
  const termsPerOutput = terms.length / outputCount;
  const firstTerm = termsPerOutput - predictor.coefficients.length / predictor.intercepts.length;
  const listTermIndices = ({ start, end }: ColumnRange): number[] =>
    [...terms.keys()].filter((index) => {
      const column = (index % termsPerOutput) - firstTerm;
      return column >= start && column < end && !Number.isNaN(terms[index].estimate);
    });
  const tests = ranges.flatMap((range) => {
    const termIndices = listTermIndices(range);
    if (termIndices.length === 0) return [];
    const outerIndices = ranges.filter((other) => containsTerm(other, range)).flatMap(listTermIndices);
    const chiSquared =
      computeWaldStatistic(model, [...outerIndices, ...termIndices]) - computeWaldStatistic(model, outerIndices);
    const { statistic, degreesOfFreedom, pValue } = createTest(
      model,
      Math.max(0, chiSquared),
      termIndices.length,
      denominatorDegreesOfFreedom,
    );
    return Object.freeze({ name: range.name, statistic, degreesOfFreedom, pValue });
  });
  const isChiSquared = denominatorDegreesOfFreedom === undefined;
  return Object.freeze(
    withDisplay(tests, () => ({
      title: `Type II Wald tests${model.groupCount ? `, clustered in ${model.groupCount} groups` : ""}`,
      parts: [
        {
          header: ["term", isChiSquared ? "chi-squared" : "F", "df", "p", ""],
          rows: tests.map(({ name, statistic, degreesOfFreedom, pValue }) => [
            name,
            statistic,
            degreesOfFreedom,
            formatPValue(pValue),
            formatSignificanceStars(pValue),
          ]),
        },
      ],
    })),
  );
}
