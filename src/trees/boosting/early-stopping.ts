// Selects the round count: fixed, by early stopping on the caller's validation rows, or on an internal split.

import { type FitTask, getFitStatus } from "../../runtime/fit-runner.ts";
import type { BoostedState } from "../boosted-model.ts";
import { type BoostingResult, boostFixedRounds } from "./booster.ts";
import { assertFitsInMemory, assertRoundCount } from "./memory-limit.ts";
import type { BoostingProblem } from "./objectives.ts";
import type { GbdtOptions } from "./options.ts";
import { boostWithSearch, createPolicy } from "./search.ts";

/** The default maximum of round count × `learningRate`. */
const MAX_TOTAL_SHRINKAGE = 300;

function collectWarnings(
  { ensemble, history, stopReason }: BoostingResult,
  { dataset, settings }: BoostingProblem,
  options: GbdtOptions,
): string[] {
  const warnings: string[] = [];
  if (ensemble.trees.every(({ feature }) => feature.length === 0)) {
    const conditions = [`leaves minLeafRows (${settings.minLeafRows}) rows on each side`];
    if (settings.l1 > 0) conditions.push(`exceeds l1 (${settings.l1})`);
    if (options.monotone) conditions.push("satisfies monotone");
    warnings.push(
      `The model predicts a constant: no split of the ${dataset.training.rowCount} rows lowers the loss and ${conditions.join(" and ")}.`,
    );
  }
  const { validationLoss } = history;
  if (stopReason === "rounds" && options.rounds === undefined && validationLoss) {
    warnings.push(
      `The validation loss was still decreasing after ${validationLoss.length} rounds. Set rounds to train longer.`,
    );
  }
  return warnings;
}

/** Boosts for the requested or selected round count, and returns the model's state. */
export function* fitBoostedState(problem: BoostingProblem, options: GbdtOptions): FitTask<BoostedState> {
  assertFitsInMemory(problem);
  const { validation, offset } = options;
  const roundCount = options.rounds ?? Math.ceil(MAX_TOTAL_SHRINKAGE / problem.settings.learningRate);
  assertRoundCount(roundCount, options);
  const split = typeof validation === "number" ? createPolicy(problem).createHoldout(validation) : undefined;
  const result =
    validation === undefined && options.rounds === undefined
      ? yield* boostWithSearch(problem, options, roundCount)
      : yield* boostFixedRounds(problem, roundCount, split);
  return {
    ensemble: result.ensemble,
    objective: problem.objective.name,
    offset: typeof offset === "string" ? offset : offset && true,
    history: result.history,
    refitLoss: result.refitLoss,
    foldModelCount: result.foldModelCount,
    ...(yield* getFitStatus(collectWarnings(result, problem, options))),
  };
}
