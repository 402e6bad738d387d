// The bits of a split's `decision_type` in LightGBM's text format.

/** Set for a categorical split. */
export const IS_CATEGORICAL = 1;
/** Set where missing values go left. */
export const DEFAULT_LEFT = 2;
/** Set where zero and NaN are missing. */
export const MISSING_ZERO = 4;
/** Set where NaN alone is missing. With neither this nor {@link MISSING_ZERO}, NaN is read as zero. */
export const MISSING_NAN = 8;
