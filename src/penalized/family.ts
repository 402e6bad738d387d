// The loss of a penalized fit, from `family` and the options that belong to one family.
import { assertOptionsUnset } from "../core/options.ts";
import { createCoxLoss } from "../loss/cox.ts";
import { createLoss } from "../loss/families.ts";
import { estimateHuberDelta } from "../loss/huber.ts";
import type { Loss } from "../loss/loss.ts";
import type { TrainingData } from "../model/training-data.ts";
import { readFiniteNumbers } from "../table/per-row.ts";
import type { FamilyParameters } from "./model.ts";
import { type AllOptions, DEFAULT_FAMILY } from "./options.ts";

/** Throws if an option does not apply to the family. */
export function checkFamilyOptions(caller: string, options: AllOptions): void {
  const { family } = options;
  if (family !== "tweedie") assertOptionsUnset(caller, options, ["power"], 'unless family is "tweedie"');
  if (family !== "huber") assertOptionsUnset(caller, options, ["delta"], 'unless family is "huber"');
  if (family !== "cox") assertOptionsUnset(caller, options, ["event", "strata", "ties"], 'unless family is "cox"');
  else assertOptionsUnset(caller, options, ["intercept", "trialCounts"], 'with family "cox"');
  if (family === "multinomial")
    assertOptionsUnset(caller, options, ["offset"], "when it is added equally to every class");
}

/** The loss of `options.family`, and its parameters for the model. `data` determines Huber's default `delta`. */
export function createFamilyLoss(
  options: AllOptions,
  data: TrainingData,
): { loss: Loss; parameters: FamilyParameters } {
  const { family = DEFAULT_FAMILY, ties = "efron" } = options;
  if (family === "cox") return { loss: createCoxLoss({ ties }), parameters: { ties } };
  if (family === "huber") {
    const { delta = estimateHuberDelta(readFiniteNumbers(data.target), data.weights, data.offset) } = options;
    return { loss: createLoss(family, delta), parameters: { delta } };
  }
  const loss = createLoss(family, options.power);
  return { loss, parameters: family === "tweedie" ? { power: loss.parameter } : {} };
}
