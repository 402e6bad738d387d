import { ShrinkfitError } from "../core/errors.ts";
import { createEnumRule, deferredRule, type OptionRules, withForeignNames } from "../core/options.ts";
import type { SurvivalParameters } from "../model/survival.ts";
import { factorizeArgument, readFiniteNumbers } from "../table/per-row.ts";
import { logLink } from "./link.ts";
import type { Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";
import { sortRiskSets, type TieMethod } from "./risk-sets.ts";

/** The options of a Cox model, whose y is the time of the event or of censoring. */
export interface SurvivalOptions extends SurvivalParameters {
  /** The approximation for tied event times. Default "efron". */
  readonly ties?: TieMethod;
}

/** The rules of {@link SurvivalOptions}. */
export function createSurvivalRules(): OptionRules<SurvivalOptions> {
  return {
    event: withForeignNames(deferredRule, "status", "event_col"),
    strata: deferredRule,
    ties: withForeignNames(createEnumRule("efron", "breslow"), "method", "cox.ties"),
  };
}

/** Cox's partial likelihood. It is invariant to a constant added to all scores, so the model has no intercept. */
export function createCoxLoss({ ties = "efron" }: Pick<SurvivalOptions, "ties"> = {}): Loss {
  return {
    family: "cox",
    link: logLink,
    kernelId: LOSS_IDS.cox.log,
    coupling: "global",
    isQuadratic: false,
    isClassification: false,
    readResponse({ target, events, hazardStrata }) {
      if (!events) {
        throw new ShrinkfitError(
          "INVALID_OPTION",
          "event is required for a Cox model: a column name or values, 1 or true for an event and 0 or false for a censored row.",
        );
      }
      const values = readFiniteNumbers(target, 0);
      if (!events.includes(1))
        throw new ShrinkfitError("TOO_FEW_ROWS", "event is 0 in every row. A Cox model requires at least 1 event.");
      const strata = hazardStrata ? factorizeArgument(hazardStrata).codes : new Int32Array(values.length);
      return { values, outputCount: 1, riskSets: sortRiskSets(values, events, strata, ties) };
    },
    computeBaseline: () => new Float64Array(1),
    // The saturated loss depends on the weights of tied rows, so the kernel computes it.
    computeSaturatedLosses: () => undefined,
    getCurvatureBound: () => undefined,
    getGradientScale: () => 1,
  };
}
