// The per-row parameters of survival data, whose y is the time of the event or of censoring.
import {
  type ArgumentColumn,
  createInvalidValueError,
  type Label,
  type PerRow,
  readFiniteNumbers,
} from "../table/per-row.ts";

/** The per-row fit parameters of a Cox model. */
export interface SurvivalParameters {
  /** 1 or true where y is the time of an event, and 0 or false where the row was censored at y. */
  readonly event?: PerRow<number | boolean>;
  /** Each stratum has its own baseline hazard. */
  readonly strata?: PerRow<Label>;
}

/** Validated {@link SurvivalParameters}. */
export interface SurvivalRows {
  /** 0 or 1. */
  readonly events?: Float64Array;
  /** The `strata` option, which is unrelated to stratified splits. */
  readonly hazardStrata?: ArgumentColumn;
}

/** Reads the `event` option. */
export function readEvents(event: ArgumentColumn): Float64Array {
  const remedy = "It must be 1 or true for an event, and 0 or false for a censored row";
  if (event.column.type === "text") throw createInvalidValueError(event, 0, remedy);
  const values = readFiniteNumbers(event);
  const invalidRow = values.findIndex((value) => value !== 0 && value !== 1);
  if (invalidRow >= 0) throw createInvalidValueError(event, invalidRow, remedy);
  return values;
}
