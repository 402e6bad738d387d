import { Span } from "../../runtime/kernel/span";

/**
 * The rows by stratum and descending time, cut into steps. A step holds the censored rows that join the risk set at
 * one event time, then that time's events; its risk set is the stratum's steps up to it. From `loadRiskSets`.
 */
@unmanaged
export class RiskSets {
  isEfron!: bool;
  stepCount!: i32;
  /** The row index at each sorted position. */
  order!: Span<i32>;
  /** For each step, its first position; then the row count. */
  stepStarts!: Span<i32>;
  /** For each step, the position of its first event. */
  eventStarts!: Span<i32>;
  /** For each step, its stratum. */
  stepStrata!: Span<i32>;
  /** Output, by position: weight × exp(score − the step's shift). Padded to an even length. */
  risks!: Span<f64>;
  /** Output: one `RiskStep` for each step. */
  steps!: Span<f64>;
}

/**
 * Sums over a step's d events k of mean event weight × f^p / denominator^q, where f = k / d for Efron's method and 0 for
 * Breslow's, and denominator = the risk set's risk − f × the events' risk.
 */
@unmanaged
export class RiskStep {
  /** The largest score in the risk set. Risks are relative to it, so that no range of scores overflows. */
  shift!: f64;
  /** Converts the previous step's risks to this step's shift. 0 at the start of a stratum. */
  decay!: f64;
  eventWeight!: f64;
  /** p = 0, q = 1: the hazard increment. */
  hazard!: f64;
  /** p = 1, q = 1: the part of `hazard` to which the step's own events are not exposed. */
  tieHazard!: f64;
  /** q = 2, and p = 0, 1 and 2. */
  riskSquare!: f64;
  crossSquare!: f64;
  eventSquare!: f64;
  /** The sum of `hazard` up to this time. */
  cumulativeHazard!: f64;
  /** Scratch: the sums of risk × a vector over the risk set, and over the events. */
  riskSum!: f64;
  eventSum!: f64;
}

/** The outputs of step `index`. */
// @inline
export function getRiskStep(riskSets: RiskSets, index: i32): RiskStep {
  return changetype<RiskStep>(riskSets.steps.address + (index as usize) * offsetof<RiskStep>());
}
