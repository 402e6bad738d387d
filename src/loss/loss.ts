// The host side of a loss. Solvers branch on its capability fields, never on the family's name.

import type { TrainingData } from "../model/training-data.ts";
import type { Label } from "../model/types.ts";
import type { Link } from "./link.ts";
import type { Family } from "./loss-ids.generated.ts";
import type { RiskSetLayout } from "./risk-sets.ts";

export type { Family };

/** A validated y. */
export interface ResponseData {
  /** Per row: the value of y or, for classification, its index in `classes`. May be the caller's array. */
  readonly values: Float64Array | Int32Array;
  /** The sorted class labels, for classification. */
  readonly classes?: readonly Label[];
  /** The number of scores per row. */
  readonly outputCount: number;
  /** For the Cox loss, whose `values` are times. */
  readonly riskSets?: RiskSetLayout;
}

/** The negative log-likelihood of a family under a link, as a function of the scores. */
export interface Loss {
  readonly family: Family;
  readonly link: Link;
  /** Selects the function in kernel/row-losses.ts or kernel/global-losses.ts. From `LOSS_IDS`. */
  readonly kernelId: number;
  /** The family's fixed parameter, if it has one; the kernel reads it as `LossRows.parameter`. */
  readonly parameter?: number;
  /** The rows whose scores determine one row's derivatives: that row alone, its group, or all rows. */
  readonly coupling: "row" | "group" | "global";
  /**
   * Whether the loss is (y − score)² / 2. Then one Newton step is exact, cross-products are sufficient statistics, and
   * an offset can be subtracted from y.
   */
  readonly isQuadratic: boolean;
  /** Whether y holds class labels. */
  readonly isClassification: boolean;
  /** Reads y, and throws if a value is outside the family's support. */
  readResponse(data: Pick<TrainingData, "target" | "events" | "hazardStrata">): ResponseData;
  /**
   * Each output's intercept in the intercept-only model; approximate where it has no closed form. It is
   * infinite where that model has no optimum, as for a class of weight 0.
   */
  computeBaseline(response: ResponseData, weights?: ArrayLike<number>, offset?: ArrayLike<number>): Float64Array;
  /** Each row's loss under the saturated model, which the kernel subtracts; undefined if all are 0. */
  computeSaturatedLosses(response: ResponseData): Float64Array | undefined;
  /** A row's unweighted expected second derivative at `score`. Absent where that is the observed one. */
  computeFisherWeight?(score: number): number;
  /** An upper bound on a row's unweighted second derivative; undefined if it is unbounded. */
  getCurvatureBound(response: ResponseData): number | undefined;
  /** The order of magnitude of a row's unweighted gradient, from the mean and standard deviation of y. */
  getGradientScale(mean: number, standardDeviation: number): number;
}

/** The mean of `getValue` over the first `rowCount` rows. Rows of weight 0 are not evaluated. */
export function computeRowMean(
  rowCount: number,
  weights: ArrayLike<number> | undefined,
  getValue: (row: number) => number,
): number {
  let sum = 0;
  let totalWeight = 0;
  for (let row = 0; row < rowCount; row++) {
    const weight = weights ? weights[row] : 1;
    if (!(weight > 0)) continue;
    sum += weight * getValue(row);
    totalWeight += weight;
  }
  return sum / totalWeight;
}
