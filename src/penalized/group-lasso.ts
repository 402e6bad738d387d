import { isList } from "../core/options.ts";
import type { Label, Target } from "../model/types.ts";
import { type FitTask, runFit } from "../runtime/fit-runner.ts";
import type { Moments } from "../stats/moments.ts";
import type { Input } from "../table/input.ts";
import type { PenalizedModel, PenalizedRegressor } from "./model.ts";
import { createGroupLassoRules, type Family, type FeatureGroups, type GroupLassoOptions } from "./options.ts";
import { createGroupLoader } from "./penalty/groups.ts";
import type { Solver } from "./solver.ts";
import { type FitArguments, fitPenalizedModel, getOptionsArgument, readArguments } from "./tune.ts";

/** Sets the group penalty on all of `solver`'s paths. */
export function setGroupPenalty(solver: Solver, featureGroups: FeatureGroups | undefined): void {
  const { workspace, data, penalty } = solver;
  solver.setPenalty({ ...penalty, loadGroups: createGroupLoader(workspace, data, featureGroups, penalty.factors) });
}

/** Fits a Gaussian group lasso to moments. */
export function fitGroupLasso(moments: Moments, options?: GroupLassoOptions<"gaussian">): PenalizedRegressor;
/** Fits a lasso that selects whole groups of features, by default the levels of each text column. */
export function fitGroupLasso<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: GroupLassoOptions<Kind>,
): PenalizedModel<Kind, Class>;
export function fitGroupLasso(...args: FitArguments): PenalizedModel {
  return runFit(createGroupLassoTask(...args), getOptionsArgument(args));
}

/** The task that {@link fitGroupLasso} runs. */
export function* createGroupLassoTask(...args: FitArguments): FitTask<PenalizedModel> {
  const parsedArguments = readArguments<GroupLassoOptions>("fitGroupLasso", args, createGroupLassoRules());
  const { alpha = 1, featureGroups } = parsedArguments.options;
  return yield* fitPenalizedModel("fitGroupLasso", parsedArguments, (solver) => {
    setGroupPenalty(solver, featureGroups);
    return Array.from(isList(alpha) ? alpha : [alpha], (value) => ({ penalty: "group", alpha: value }));
  });
}
