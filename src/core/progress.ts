/** The progress of a fit. */
export interface Progress {
  /** The unit being counted, such as "lambdas" or "rounds". */
  readonly stage: string;
  readonly completed: number;
  /** The upper bound of `completed` in this stage. A fit may finish earlier. */
  readonly total: number;
  /** The current loss, where the fit has one. */
  readonly loss?: number;
}

/** Called on the fitting thread between steps. Returning `false` stops the fit and keeps the partial result, with `isInterrupted` set. */
export type ProgressCallback = (progress: Progress) => unknown;

/** How a fit ended. */
export interface FitStatus {
  /** Whether `onProgress` stopped the fit early. If so, `warnings` says at which step. */
  readonly isInterrupted: boolean;
  readonly warnings: readonly string[];
}
