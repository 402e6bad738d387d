import { type Report, truncateTable } from "../../core/display.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import {
  createArrayReader,
  createObjectReader,
  createOptionalReader,
  readFlag,
  readFloat64Array,
  readInteger,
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

/** The cumulative fraction of variance explained by the first 1, 2, ... components. */
export interface VarianceExplained {
  /** Of the columns, which are standardized unless `standardize` is false. */
  readonly x: Float64Array;
  readonly y: Float64Array;
}

interface PcrState {
  readonly predictor: LinearPredictor;
  readonly components: number;
  readonly varianceExplained: VarianceExplained;
  readonly cv?: ErrorCurve;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
}

const KIND = "pcr";

/** A principal component regression, with coefficients in the original units. */
export class PcrModel extends LinearModel {
  readonly #state: PcrState;
  /** The number of components used. */
  readonly components: number;
  readonly varianceExplained: VarianceExplained;
  /** The error with 0, 1, 2, ... components, if cross-validation selected `components`. */
  readonly cv: ErrorCurve | undefined;

  /** @internal */
  constructor(state: PcrState) {
    super(state.predictor, state);
    this.#state = state;
    this.components = state.components;
    this.varianceExplained = structuredClone(state.varianceExplained);
    this.cv = structuredClone(state.cv);
    Object.freeze(this);
  }

  /** The components and the coefficients, for display. */
  report(): Report {
    const { components, varianceExplained, cv } = this;
    const header = ["components", "share of x", "share of y", ...(cv ? ["CV error", "std. error"] : []), ""];
    const rows = Array.from(varianceExplained.x, (varianceFraction, index) => [
      index + 1,
      varianceFraction,
      varianceExplained.y[index],
      ...(cv ? [cv.mean[index + 1], cv.standardError[index + 1]] : []),
      index + 1 === components ? "used" : "",
    ]);
    return {
      title: `Principal component regression with ${components} of ${rows.length} components`,
      parts: [...truncateTable({ header, rows }), ...createCoefficientReportParts(this)],
    };
  }

  /** The model as plain data, for `loadModel`. */
  toJSON(): SavedModel {
    return serializeModel(KIND, 1, this.#state);
  }
}

/** Restores a model saved from `fitPcr`. */
export function loadPcr(savedModel: string | object): PcrModel {
  const readState = createObjectReader<PcrState>({
    predictor: readSingleOutputPredictor,
    components: readInteger,
    varianceExplained: createObjectReader({ x: readFloat64Array, y: readFloat64Array }),
    cv: createOptionalReader(readErrorCurve),
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  return new PcrModel(readSavedModel(savedModel, KIND, 1, readState));
}
