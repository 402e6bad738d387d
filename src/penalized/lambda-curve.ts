// The cross-validation result: its types, display and deserialization.
import { formatNumber, type Report, withDisplay } from "../core/display.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  createOptionalReader,
  type Reader,
  readFloat64Array,
  readInt32Array,
  readNumber,
  readString,
} from "../model/serialization.ts";

/** Validation scores along a grid of lambdas. */
export interface LambdaCurve {
  /** In decreasing order. */
  readonly lambdas: Float64Array;
  /** The mean over the folds, weighted by fold size. */
  readonly mean: Float64Array;
  readonly standardError: Float64Array;
  /** The largest lambda with the best mean. */
  readonly lambdaMin: number;
  /** The largest lambda whose mean is within one standard error of the best. */
  readonly lambda1se: number;
}

/** The curve of the selected alpha, gamma and relax, and the curve of each candidate. */
export interface LambdaSearch extends LambdaCurve {
  /** The name of the metric that selected lambda. */
  readonly metric: string;
  /** The curves of the other metrics, if `metric` lists several. */
  readonly otherMetrics?: readonly (Pick<LambdaCurve, "mean" | "standardError"> & { readonly metric: string })[];
  /** The number of features with a non-zero coefficient in the full-data fit, at each lambda. */
  readonly nonzero: Int32Array;
  readonly byAlpha?: readonly (LambdaCurve & { readonly alpha: number })[];
  readonly byGamma?: readonly (LambdaCurve & { readonly gamma: number })[];
  readonly byRelax?: readonly (LambdaCurve & { readonly relax: number })[];
}

function createSearchReport(search: LambdaSearch): Report {
  const { lambdas, mean, standardError, nonzero, metric, otherMetrics = [] } = search;
  const rows = (["lambdaMin", "lambda1se"] as const).map((name) => {
    const index = lambdas.indexOf(search[name]);
    return [
      name,
      lambdas[index],
      mean[index],
      standardError[index],
      nonzero[index],
      ...otherMetrics.map((curve) => curve.mean[index]),
    ];
  });
  const range = `${formatNumber(lambdas[0])} to ${formatNumber(lambdas[lambdas.length - 1])}`;
  return {
    title: `Cross-validation over ${lambdas.length} lambdas, from ${range}`,
    parts: [
      {
        header: ["", "lambda", metric, "standard error", "non-zero", ...otherMetrics.map((curve) => curve.metric)],
        rows,
      },
    ],
  };
}

/** A frozen, displayable copy of `search`. */
export function createDisplayableSearch(search: LambdaSearch): LambdaSearch {
  return Object.freeze(withDisplay({ ...search }, createSearchReport));
}

/** Reads a saved {@link LambdaSearch}. */
export const readSearch: Reader<LambdaSearch> = (value, path) => {
  const curveReaders = {
    lambdas: readFloat64Array,
    mean: readFloat64Array,
    standardError: readFloat64Array,
    lambdaMin: readNumber,
    lambda1se: readNumber,
  };
  const search = createObjectReader<LambdaSearch>({
    ...curveReaders,
    metric: readString,
    otherMetrics: createOptionalReader(
      createArrayReader(
        createObjectReader({ metric: readString, mean: readFloat64Array, standardError: readFloat64Array }),
      ),
    ),
    nonzero: readInt32Array,
    byAlpha: createOptionalReader(createArrayReader(createObjectReader({ alpha: readNumber, ...curveReaders }))),
    byGamma: createOptionalReader(createArrayReader(createObjectReader({ gamma: readNumber, ...curveReaders }))),
    byRelax: createOptionalReader(createArrayReader(createObjectReader({ relax: readNumber, ...curveReaders }))),
  })(value, path);
  const lengths = [
    search.nonzero,
    ...[search, ...(search.otherMetrics ?? [])].flatMap(({ mean, standardError }) => [mean, standardError]),
  ].map((values) => values.length);
  assertValidModel(
    lengths.every((length) => length === search.lambdas.length),
    `${path}.mean, .standardError and .nonzero must have one value per lambda`,
  );
  return search;
};
