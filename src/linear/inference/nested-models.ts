import { withDisplay } from "../../core/display.ts";
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { formatPValue, formatStatistic, INTERCEPT } from "./terms.ts";
import {
  computeWaldStatistic,
  createTest,
  type ModelWithCovariance,
  readInferenceContext,
  type TermTest,
} from "./wald-tests.ts";

/** The result of {@link compareNestedModels}. */
export interface ModelComparison extends Omit<TermTest, "name" | "statistic"> {
  /** "F" where the dispersion is estimated, "Wald" under robust or clustered errors, and otherwise "likelihoodRatio". */
  readonly test: "F" | "likelihoodRatio" | "Wald";
  /** F, or chi-squared where `denominatorDegreesOfFreedom` is undefined. */
  readonly statistic: number;
  readonly denominatorDegreesOfFreedom: number | undefined;
}

/** The fields that comparisons read, where a model has them. */
interface ComparedModel extends ModelWithCovariance {
  readonly rows?: number;
  readonly family?: string;
  readonly link?: string;
  readonly power?: number;
  readonly theta?: number;
  readonly logLikelihood?: number;
  readonly deviance?: number;
  readonly nullDeviance?: number;
  readonly dispersion?: number;
  readonly isDispersionEstimated?: boolean;
  readonly sigma?: number;
  readonly residualDegreesOfFreedom?: number;
  readonly fixedEffects?: readonly { readonly name: string }[];
  readonly anova?: Record<"residual" | "total", { readonly sumOfSquares: number }>;
}

function assertNested(condition: boolean, problem: string): asserts condition {
  if (condition) return;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `compareNestedModels: smaller must be a special case of larger, fitted on the same rows and y, but ${problem}.`,
  );
}

function listEstimatedTerms({ terms }: ComparedModel): number[] {
  return [...terms.keys()].filter((index) => !Number.isNaN(terms[index].estimate));
}

function assertSameData(smaller: ComparedModel, larger: ComparedModel): void {
  assertNested(smaller.constructor.name === larger.constructor.name, "they come from different estimators");
  for (const field of ["rows", "family", "link", "power"] as const) {
    const [first, second] = [smaller[field], larger[field]];
    assertNested(first === second, `they differ in ${field}: ${formatValue(first)} and ${formatValue(second)}`);
  }
  const [smallerEffects, largerEffects] = [smaller, larger].map((model) =>
    model.fixedEffects
      ?.map(({ name }) => name)
      .sort()
      .join(),
  );
  assertNested(smallerEffects === largerEffects, "they absorb different fixed effects");
  // The null deviance identifies y and the weights, unless an offset, the intercept or theta changes it.
  function isComparable(model: ComparedModel): boolean {
    const { offset, schema } = readInferenceContext("", model).predictor;
    return model.terms[0]?.name === INTERCEPT && !model.theta && !offset && !schema.formula?.hasOffset;
  }
  if (!isComparable(smaller) || !isComparable(larger)) return;
  const [first, second] = [smaller, larger].map((model) => model.nullDeviance ?? model.anova?.total.sumOfSquares ?? 0);
  assertNested(!(Math.abs(first - second) > 1e-6 * second), `their null deviances are ${first} and ${second}`);
}

/** The decrease in deviance, divided by the larger model's dispersion. */
function computeScaledDecrease(smaller: ComparedModel, larger: ComparedModel): number {
  const [first, second] = [smaller, larger].map(
    (model) =>
      // Deviances at different values of theta are not comparable.
      (model.theta ? undefined : (model.deviance ?? model.anova?.residual.sumOfSquares)) ??
      -2 * (model.logLikelihood ?? Number.NaN),
  );
  assertNested(!(first < second - 1e-8 * Math.abs(second)), "smaller fits better");
  return Math.max(0, first - second) / (larger.dispersion ?? (larger.sigma ?? 1) ** 2);
}

function compareModels(smaller: ComparedModel, larger: ComparedModel): ModelComparison {
  readInferenceContext("compareNestedModels", smaller);
  const context = readInferenceContext("compareNestedModels", larger);
  assertSameData(smaller, larger);
  const [smallerTerms, largerTerms] = [smaller, larger].map(listEstimatedTerms);
  const degreesOfFreedom = largerTerms.length - smallerTerms.length;
  assertNested(degreesOfFreedom > 0, `they have ${smallerTerms.length} and ${largerTerms.length} coefficients`);
  const scaledDecrease = computeScaledDecrease(smaller, larger);
  if (larger.robust) {
    const smallerNames = new Set(smallerTerms.map((index) => smaller.terms[index].name));
    const addedTerms = largerTerms.filter((index) => !smallerNames.has(larger.terms[index].name));
    assertNested(
      addedTerms.length === degreesOfFreedom,
      "a robust test requires every term of smaller to be in larger",
    );
    const { denominatorDegreesOfFreedom } = context;
    const test = createTest(
      larger,
      computeWaldStatistic(larger, addedTerms),
      degreesOfFreedom,
      denominatorDegreesOfFreedom,
    );
    return { test: "Wald", ...test };
  }
  const isF = larger.isDispersionEstimated ?? larger.sigma !== undefined;
  const denominatorDegreesOfFreedom = isF ? larger.residualDegreesOfFreedom : undefined;
  const test = createTest(larger, scaledDecrease, degreesOfFreedom, denominatorDegreesOfFreedom);
  return { test: isF ? "F" : "likelihoodRatio", ...test };
}

/** Tests whether `larger` fits better than `smaller`, its special case, as R's `anova(smaller, larger)` does. */
export function compareNestedModels(smaller: ModelWithCovariance, larger: ModelWithCovariance): ModelComparison {
  return Object.freeze(
    withDisplay(compareModels(smaller, larger), (result) => {
      const { test, statistic, degreesOfFreedom, denominatorDegreesOfFreedom: denominator, pValue } = result;
      return {
        title: `${test === "likelihoodRatio" ? "Likelihood-ratio" : test} test of nested models`,
        parts: [
          `${denominator === undefined ? "Chi-squared" : "F"} ${formatStatistic(statistic)} on ${degreesOfFreedom}` +
            `${denominator === undefined ? "" : ` and ${denominator}`} degrees of freedom, p ${formatStatistic(formatPValue(pValue))}`,
        ],
      };
    }),
  );
}
