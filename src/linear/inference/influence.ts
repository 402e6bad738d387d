import { formatNumber, type Report, truncateTable, withDisplay } from "../../core/display.ts";
import { checkOptions, createIntegerRule, deferredRule } from "../../core/options.ts";
import type { DesignMatrix } from "../../design/design-matrix.ts";
import { multiplyDense, multiplyInPanels, transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { type Columns, scaleMatrix } from "../../linalg/panels.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { addFormulaOffset } from "../../model/formula-input.ts";
import { assertNoFixedEffects } from "../../model/linear-predictor.ts";
import { readRowsWithFormula } from "../../model/training-data.ts";
import type { TrainingRows } from "../../model/training-rows.ts";
import type { CommonOptions, Given, Target } from "../../model/types.ts";
import { createColumnSource, type Features, type Input, readFeatures } from "../../table/input.ts";
import { matchSchema } from "../../table/schema.ts";
import { Table } from "../../table/table.ts";
import type { LogisticRegressionModel } from "../glm/logistic-model.ts";
import type { GlmModel } from "../glm/model.ts";
import type { LinearRegressionModel } from "../ols/model.ts";
import {
  type CenteredFit,
  computeRowNorms,
  getCenteredDesign,
  getRank,
  toCoordinateMatrix,
  toUncenteredCoordinates,
} from "./centered-fit.ts";
import { computeLeverage, type Leverage } from "./leverage.ts";
import { loadConditionedFit } from "./loaded-fit.ts";
import { openRowWorkspace } from "./sandwich.ts";
import { computeWorkingRows, createDataMismatchError, readDiagnosedFit, type WorkingRows } from "./working-rows.ts";

/** Options of {@link influence}: the weights, trial counts and offset that the model was fitted with. */
export type InfluenceOptions = Pick<Given, "weights" | "trialCounts" | "offset"> & Pick<CommonOptions, "threads">;

/**
 * Per-row influence diagnostics, as R defines them. Arrays have one value per row of x. It is NaN for a row of weight 0,
 * and for a residual-based measure of a row with leverage 1.
 */
export interface Influence {
  readonly fitted: Float64Array;
  /** For a GLM, the deviance residuals. */
  readonly residuals: Float64Array;
  readonly leverage: Float64Array;
  /** R's `rstandard`. */
  readonly standardizedResiduals: Float64Array;
  /** R's `rstudent`: scaled by the leave-one-out residual standard error. */
  readonly studentizedResiduals: Float64Array;
  readonly cooksDistance: Float64Array;
  readonly dffits: Float64Array;
  /** Rows × `termNames`. */
  readonly dfbetas: Matrix;
  /** The terms that are not aliased. */
  readonly termNames: readonly string[];
  /** 1 and 2√(p/n), where p counts the intercept. */
  readonly thresholds: { readonly cooksDistance: number; readonly dffits: number };
  /** The indices of the rows whose Cook's distance or |DFFITS| exceeds its threshold. */
  readonly influential: readonly number[];
}

/** An unnamed `x` has generated column names and is matched by position, so it takes the model's names. */
function withNames(names: readonly string[], features: Features, x: Input): Features {
  if (features instanceof SparseMatrix || x instanceof SparseMatrix || createColumnSource(x).hasNames) return features;
  const { rows: rowCount, columns } = features;
  if (columns.length !== names.length)
    throw createDataMismatchError(`x has ${columns.length} columns, expected ${names.length}`);
  return new Table(rowCount, names, columns);
}

/** Each row's change to each coefficient, divided by its unscaled standard error and multiplied by `rowScales`. */
function computeDfbetas(fit: CenteredFit, design: DesignMatrix, rowScales: Float64Array, threads?: number): Matrix {
  const covarianceRoot = toUncenteredCoordinates(fit, fit.basis);
  const normalizedRoot = scaleMatrix(
    covarianceRoot,
    computeRowNorms(covarianceRoot).map((norm) => 1 / norm),
  );
  const coefficientChanges = multiplyDense(toCoordinateMatrix(fit, fit.basis), transposeDense(normalizedRoot), threads);
  const dfbetas = Matrix.zeros(design.rowCount, coefficientChanges.columns);
  function storePanel(start: number, panelRowCount: number, columns: Columns): void {
    const { data } = dfbetas;
    for (let column = 0; column < columns.length; column++) {
      const [values, outputOffset] = [columns[column], start + column * design.rowCount];
      for (let row = 0; row < panelRowCount; row++) data[outputOffset + row] = values[row] * rowScales[start + row];
    }
  }
  multiplyInPanels(
    { ...getCenteredDesign(fit, design.createColumnReaders()), rowCount: design.rowCount },
    coefficientChanges,
    storePanel,
    threads,
  );
  return dfbetas;
}

function computeRowLeverage(fit: CenteredFit, rows: WorkingRows, threads?: number): Leverage {
  if (rows.design.isDense) return computeLeverage(fit, rows, { threads });
  using workspace = openRowWorkspace(rows, threads);
  return computeLeverage(fit, rows, { loadedFit: loadConditionedFit(workspace, fit, rows), threads });
}

function computeInfluenceMeasures(fit: CenteredFit, rows: WorkingRows, threads?: number) {
  const { design, weights, fitted, residuals, weightedResiduals, pearsonResiduals, deviance, dispersion } = rows;
  const { values: leverage, complements } = computeRowLeverage(fit, rows, threads);
  const rank = getRank(fit);
  const degreesOfFreedom = design.rowCount - rank;
  const [standardizedResiduals, studentizedResiduals, cooksDistance, dffits, rowScales] = Array.from(
    { length: 5 },
    () => new Float64Array(design.rowCount),
  );
  for (let row = 0; row < design.rowCount; row++) {
    const residual = weightedResiduals[row];
    const complement = complements[row] || Number.NaN;
    const pearsonTerm = (pearsonResiduals[row] * pearsonResiduals[row] * leverage[row]) / complement;
    const leaveOneOutSigma =
      degreesOfFreedom > 1 && deviance > 0
        ? Math.sqrt(Math.max(0, deviance - (residual * residual) / complement) / (degreesOfFreedom - 1))
        : Number.NaN;
    const coefficientScale = residual / (complement * leaveOneOutSigma);
    standardizedResiduals[row] = residual / Math.sqrt(dispersion * complement);
    studentizedResiduals[row] =
      (Math.sign(residual) * Math.sqrt(residual * residual + pearsonTerm)) /
      (rows.hasUnitDispersion ? 1 : leaveOneOutSigma);
    cooksDistance[row] = pearsonTerm / (complement * dispersion * rank);
    dffits[row] = coefficientScale * Math.sqrt(leverage[row]);
    rowScales[row] = weights ? coefficientScale * Math.sqrt(weights[row]) : coefficientScale;
  }
  const rowMeasures = {
    fitted,
    residuals,
    leverage,
    standardizedResiduals,
    studentizedResiduals,
    cooksDistance,
    dffits,
  };
  return { rowMeasures, dfbetas: computeDfbetas(fit, design, rowScales, threads) };
}

/** Scatters column-major `values` to `sourceRowIndices` in a NaN-filled array of `rowCount` rows. */
function scatterToSourceRows(values: Float64Array, rowCount: number, sourceRowIndices?: Int32Array): Float64Array {
  if (!sourceRowIndices) return values;
  const result = new Float64Array((values.length / sourceRowIndices.length) * rowCount).fill(Number.NaN);
  for (let index = 0, start = 0; index < values.length; start += rowCount) {
    for (let row = 0; row < sourceRowIndices.length; row++) result[start + sourceRowIndices[row]] = values[index++];
  }
  return result;
}

function createReport(result: Influence): Report {
  const { influential: influentialRows, thresholds, leverage, studentizedResiduals, cooksDistance, dffits } = result;
  const rows = [...influentialRows]
    .sort((first, second) => cooksDistance[second] - cooksDistance[first])
    .map((row) => [row, leverage[row], studentizedResiduals[row], cooksDistance[row], dffits[row]]);
  return {
    title: `Influence: ${influentialRows.length} of ${leverage.length} rows have Cook's distance above 1 or |DFFITS| above ${formatNumber(thresholds.dffits)}`,
    parts:
      rows.length > 0
        ? truncateTable({ header: ["row", "leverage", "studentized", "Cook's distance", "DFFITS"], rows })
        : [],
  };
}

/** The leverage and influence of each row that a least-squares model or a GLM was fitted on, without refitting. */
export function influence(
  model: LinearRegressionModel | GlmModel | LogisticRegressionModel,
  x: Input,
  y: Target,
  options?: InfluenceOptions,
): Influence {
  const rules = {
    weights: deferredRule,
    trialCounts: deferredRule,
    offset: deferredRule,
    threads: createIntegerRule(1, 1024),
  };
  const checkedOptions = checkOptions("influence", options, rules);
  const fit = readDiagnosedFit(model);
  assertNoFixedEffects("influence", fit.predictor);
  const { schema, offset } = fit.predictor;
  const allFeatures = readFeatures(x);
  const trainingData = readRowsWithFormula(allFeatures, y, {
    offset: typeof offset === "string" ? offset : undefined,
    ...checkedOptions,
  });
  const matchRows = <Rows extends TrainingRows>(inputRows: Rows): Rows => ({
    ...inputRows,
    features: matchSchema(schema, withNames(schema.names, inputRows.features, x)),
    offset: addFormulaOffset(inputRows, schema.formula),
  });
  const { aggregated } = trainingData;
  const rows = computeWorkingRows(fit, {
    ...matchRows(trainingData),
    schema,
    aggregated: aggregated && matchRows(aggregated),
  });
  const { rowMeasures, dfbetas } = computeInfluenceMeasures(fit, rows, checkedOptions.threads);
  const { sourceRowIndices } = rows;
  const thresholds = { cooksDistance: 1, dffits: 2 * Math.sqrt(getRank(fit) / fit.rows) };
  const influentialRows: number[] = [];
  for (let row = 0; row < fit.rows; row++) {
    const isInfluential =
      rowMeasures.cooksDistance[row] > thresholds.cooksDistance ||
      Math.abs(rowMeasures.dffits[row]) > thresholds.dffits;
    if (isInfluential) influentialRows.push(sourceRowIndices ? sourceRowIndices[row] : row);
  }
  const measureEntries = Object.entries(rowMeasures).map(([name, values]) => [
    name,
    scatterToSourceRows(values, allFeatures.rows, sourceRowIndices),
  ]);
  const result: Influence = {
    ...(Object.fromEntries(measureEntries) as typeof rowMeasures),
    dfbetas: Matrix.fromColumnMajor(
      scatterToSourceRows(dfbetas.data, allFeatures.rows, sourceRowIndices),
      allFeatures.rows,
      dfbetas.columns,
    ),
    termNames: model.terms.filter((term) => !Number.isNaN(term.estimate)).map((term) => term.name),
    thresholds,
    influential: influentialRows,
  };
  return withDisplay(result, createReport);
}
