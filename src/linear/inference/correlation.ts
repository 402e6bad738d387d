import type { Report } from "../../core/display.ts";
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { checkOptions, createIntegerRule, deferredRule } from "../../core/options.ts";
import { computeCrossProducts, mergeCrossProducts } from "../../linalg/cross-products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { checkFactorSize } from "../../linalg/qr/reduce.ts";
import type { Moments } from "../../stats/moments.ts";
import type { Input } from "../../table/input.ts";
import { readPredictors } from "../sample.ts";
import type { CollinearityOptions } from "./collinearity.ts";

const MAX_DISPLAY_COLUMNS = 10;

function createReport(matrix: Matrix, names: readonly string[]): Report {
  const displayedNames = names.slice(0, MAX_DISPLAY_COLUMNS);
  const rows = displayedNames.map((name, row) => [name, ...matrix.row(row).slice(0, MAX_DISPLAY_COLUMNS)]);
  const note =
    names.length > MAX_DISPLAY_COLUMNS ? [`Showing the first ${MAX_DISPLAY_COLUMNS} of ${names.length} columns.`] : [];
  return { title: "Correlations", parts: [{ header: ["", ...displayedNames], rows }, ...note] };
}

/** Attaches column names for display. Matrix itself is frozen and unnamed, which keeps prediction-only bundles small. */
function withColumnNames(matrix: Matrix, names: readonly string[]): Matrix {
  const properties = {
    ...Object.getOwnPropertyDescriptors(matrix),
    report: { value: () => createReport(matrix, names) },
  };
  return Object.freeze(Object.create(Matrix.prototype, properties));
}

/** Pearson's correlation of each pair of numeric columns, in their order. A constant column gets NaN. */
export function correlation(x: Input | Moments, options?: CollinearityOptions): Matrix {
  const { weights, threads } = checkOptions("correlation", options, {
    weights: deferredRule,
    threads: createIntegerRule(1, 1024),
  });
  const sample = readPredictors("correlation", x, { weights });
  const { names, levels } = sample.schema;
  const textColumnIndex = levels.findIndex((columnLevels) => columnLevels !== null);
  if (textColumnIndex >= 0) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `correlation requires numeric columns, but column ${formatValue(names[textColumnIndex])} is text. Drop it, or encode it with oneHotEncoder.`,
      { columnName: names[textColumnIndex] },
    );
  }
  const columnCount = names.length;
  checkFactorSize(columnCount, columnCount);
  const { products } =
    "folds" in sample
      ? mergeCrossProducts(sample.folds)
      : computeCrossProducts(sample.columns, { weights: sample.training.weights, threads })[0];
  const norms = names.map((_, column) => Math.sqrt(products[column * (columnCount + 2)]));
  const result = Matrix.zeros(columnCount, columnCount);
  for (let column = 0; column < columnCount; column++) {
    for (let row = 0; row < columnCount; row++) {
      const value = products[row + column * (columnCount + 1)] / (norms[row] * norms[column]);
      result.data[row + column * columnCount] = row === column ? Math.round(value) : Math.max(-1, Math.min(1, value));
    }
  }
  return withColumnNames(result, names);
}
