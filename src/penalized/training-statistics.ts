/** Statistics of a solver's training rows. Arrays are indexed by feature. */
export interface TrainingStatistics {
  /** Subtracted from each column when it was loaded. */
  readonly origins: Float64Array;
  /** Relative to `origins`. */
  readonly means: Float64Array;
  /** Exactly 0 for a constant column. */
  readonly standardDeviations: Float64Array;
  /** Subtracted from y when it was loaded. */
  readonly responseOrigin: number;
  /** The magnitude of a row's gradient: sd(y) for a quadratic loss. */
  readonly gradientScale: number;
  /** The total weight of the training rows, and of the validation rows. */
  readonly trainingWeight: number;
  readonly validationWeight: number;
}
