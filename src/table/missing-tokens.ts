// The text that stands for a missing value.

/** Tokens that denote a missing value in any column. */
const DEFAULT_MISSING_PATTERN = /^(?:|NA|N\/A|n\/a|#N\/A|<NA>|NaN|nan|NULL|null|\\N|\?|-|--|–|—)$/;
/** Tokens that are literal in a text column, and missing values in a number, date or boolean column. */
const NON_TEXT_MISSING_PATTERN = /^(?:na|n\/a|n\.a\.|-?nan|nat|null|none|nil|missing|undefined|\.|#[a-z/0]+[!?]|#+)$/i;

/** Whether `text` is a default missing-value token. */
export function isDefaultMissingToken(text: string): boolean {
  return text.length <= 4 && DEFAULT_MISSING_PATTERN.test(text);
}

/** Whether a cell would be missing in a column that is not text. */
export function isNonTextMissingToken(text: string): boolean {
  return DEFAULT_MISSING_PATTERN.test(text) || NON_TEXT_MISSING_PATTERN.test(text);
}
