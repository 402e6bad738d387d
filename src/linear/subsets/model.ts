import { type Report, truncateTable } from "../../core/display.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  readFlag,
  readInteger,
  readNumber,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../../model/serialization.ts";
import {
  createCoefficientReportParts,
  type ErrorCurve,
  LinearModel,
  readErrorCurve,
  readSingleOutputPredictor,
} from "../linear-model.ts";

/** The search methods. */
export const METHODS = ["exhaustive", "forward", "backward"] as const;
/** The criteria for selecting a subset size. */
export const CRITERIA = ["adjustedRSquared", "aic", "bic", "cp", "crossValidation"] as const;

/** A search method. */
export type SubsetMethod = (typeof METHODS)[number];
/** A criterion for selecting a subset size. */
export type SubsetCriterion = (typeof CRITERIA)[number];

/** The best model found of one size. AIC and BIC are those of R's `lm`. */
export interface Subset {
  /** Ascending indices into `featureNames`. */
  readonly columns: readonly number[];
  readonly rss: number;
  readonly rSquared: number;
  readonly adjustedRSquared: number;
  readonly aic: number;
  readonly bic: number;
  /** Mallows' Cp. NaN if the full model has no residual degrees of freedom. */
  readonly cp: number;
}

/** The size that each criterion chooses. Absent where it is undefined, or cross-validation was not run. */
export type BestSizes = { readonly [Criterion in SubsetCriterion]?: number };

interface SubsetsState {
  readonly predictor: LinearPredictor;
  readonly method: SubsetMethod;
  readonly criterion: SubsetCriterion;
  readonly size: number;
  readonly bySize: readonly Subset[];
  readonly best: BestSizes;
  readonly cv?: ErrorCurve;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
}

const KIND = "bestSubsets";

/** The best subset of each size. It predicts by the least-squares fit of the chosen one. */
export class BestSubsetsModel extends LinearModel {
  readonly #state: SubsetsState;
  readonly method: SubsetMethod;
  readonly criterion: SubsetCriterion;
  /** From size 1. */
  readonly bySize: readonly Subset[];
  readonly best: BestSizes;
  /** The chosen subset's size. */
  readonly size: number;
  /** The selected subset, as indices into `featureNames`. */
  readonly columns: readonly number[];
  /** The error of each size from 1, with the search repeated in each fold. */
  readonly cv: ErrorCurve | undefined;

  /** @internal */
  constructor(state: SubsetsState) {
    super(state.predictor, state);
    this.#state = state;
    this.method = state.method;
    this.criterion = state.criterion;
    this.bySize = structuredClone(state.bySize);
    this.best = { ...state.best };
    this.size = state.size;
    this.columns = this.bySize[state.size - 1].columns;
    this.cv = structuredClone(state.cv);
    Object.freeze(this);
  }

  /** The sizes and the chosen coefficients, for display. Each size lists its changes from the one before. */
  report(): Report {
    const { bySize, cv, featureNames } = this;
    const formatColumnDifference = (
      prefix: string,
      columns: readonly number[],
      excludedColumns: readonly number[],
    ): string[] =>
      columns.filter((column) => !excludedColumns.includes(column)).map((column) => prefix + featureNames[column]);
    const rows = bySize.map(({ columns, adjustedRSquared, aic, bic, cp }, index) => {
      const previousColumns = bySize[index - 1]?.columns ?? [];
      const changes = [
        ...formatColumnDifference("+", columns, previousColumns),
        ...formatColumnDifference("−", previousColumns, columns),
      ].join(" ");
      return [index + 1, adjustedRSquared, aic, bic, cp, ...(cv ? [cv.mean[index]] : []), changes];
    });
    const header = ["size", "adjusted R²", "AIC", "BIC", "Cp", ...(cv ? ["CV error"] : []), "columns"];
    return {
      title: `Best subsets by ${this.method} search: ${this.criterion} chooses size ${this.size}`,
      parts: [...truncateTable({ header, rows }), ...createCoefficientReportParts(this)],
    };
  }

  /** The model as plain data, for `loadModel`. */
  toJSON(): SavedModel {
    return serializeModel(KIND, 1, this.#state);
  }
}

/** Restores a model saved from `bestSubsets`. */
export function loadBestSubsets(savedModel: string | object): BestSubsetsModel {
  const readSize = createOptionalReader(readInteger);
  const readState = createObjectReader<SubsetsState>({
    predictor: readSingleOutputPredictor,
    method: createEnumReader(...METHODS),
    criterion: createEnumReader(...CRITERIA),
    size: readInteger,
    bySize: createArrayReader(
      createObjectReader({
        columns: createArrayReader(readInteger),
        rss: readNumber,
        rSquared: readNumber,
        adjustedRSquared: readNumber,
        aic: readNumber,
        bic: readNumber,
        cp: readNumber,
      }),
    ),
    best: createObjectReader<BestSizes>({
      adjustedRSquared: readSize,
      aic: readSize,
      bic: readSize,
      cp: readSize,
      crossValidation: readSize,
    }),
    cv: createOptionalReader(readErrorCurve),
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  const state = readSavedModel(savedModel, KIND, 1, readState);
  assertValidModel(
    state.size >= 1 && state.size <= state.bySize.length,
    `model.size must be between 1 and ${state.bySize.length}; got ${state.size}`,
  );
  return new BestSubsetsModel(state);
}
