import { createIntegerRule, deferredRule, functionRule, type OptionRules, withForeignNames } from "../core/options.ts";
import type { CommonOptions } from "./types.ts";

/** The rules for the options common to all estimators, to be spread into each estimator's rules. */
export function createCommonRules(): OptionRules<CommonOptions> {
  return {
    weights: withForeignNames(deferredRule, "sample_weight"),
    groups: deferredRule,
    trialCounts: withForeignNames(deferredRule, "trials", "n_trials"),
    time: deferredRule,
    seed: withForeignNames(createIntegerRule(0, Number.MAX_SAFE_INTEGER), "random_state"),
    threads: withForeignNames(createIntegerRule(1, 1024), "n_jobs", "num_threads", "nthread", "parallel"),
    onProgress: withForeignNames(functionRule, "verbose", "callbacks"),
  };
}
