import { isList } from "../core/options.ts";
import type { Label, Target } from "../model/types.ts";
import { type FitTask, runFit } from "../runtime/fit-runner.ts";
import type { Moments } from "../stats/moments.ts";
import type { Input } from "../table/input.ts";
import type { PenalizedModel, PenalizedRegressor } from "./model.ts";
import {
  createElasticNetRules,
  createLassoRules,
  createPenalizedRules,
  type ElasticNetOptions,
  type Family,
  type LassoOptions,
  type PenalizedOptions,
} from "./options.ts";
import { type Candidate, type FitArguments, fitPenalizedModel, getOptionsArgument, readArguments } from "./tune.ts";

/** Ties go to the first, which is the unrelaxed fit. */
const DEFAULT_RELAX_GRID = [1, 0.75, 0.5, 0.25, 0];

function listCandidates(alpha: number, relax: LassoOptions["relax"] = false): Candidate[] {
  if (relax === false) return [{ alpha }];
  const values = relax === true ? DEFAULT_RELAX_GRID : isList(relax) ? relax : [relax];
  return Array.from(values, (value) => ({ alpha, relax: value }));
}

/** Fits a Gaussian elastic net to moments. Cross-validation requires per-fold moments. */
export function fitElasticNet(moments: Moments, options?: ElasticNetOptions<"gaussian">): PenalizedRegressor;
/** Fits a linear model with a mix of lasso and ridge penalties. Unless `lambda` is one number, cross-validation chooses it. */
export function fitElasticNet<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: ElasticNetOptions<Kind>,
): PenalizedModel<Kind, Class>;
export function fitElasticNet(...args: FitArguments): PenalizedModel {
  return runFit(createElasticNetTask(...args), getOptionsArgument(args));
}

/** The task that {@link fitElasticNet} runs. */
export function* createElasticNetTask(...args: FitArguments): FitTask<PenalizedModel> {
  const parsedArguments = readArguments<ElasticNetOptions>("fitElasticNet", args, createElasticNetRules());
  const { alpha = 0.5, relax } = parsedArguments.options;
  return yield* fitPenalizedModel("fitElasticNet", parsedArguments, () =>
    Array.from(isList(alpha) ? alpha : [alpha]).flatMap((value) => listCandidates(value, relax)),
  );
}

/** Fits a Gaussian lasso to moments. */
export function fitLasso(moments: Moments, options?: LassoOptions<"gaussian">): PenalizedRegressor;
/** Fits the elastic net of `alpha` 1, which sets coefficients to exactly 0. */
export function fitLasso<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: LassoOptions<Kind>,
): PenalizedModel<Kind, Class>;
export function fitLasso(...args: FitArguments): PenalizedModel {
  return runFit(createLassoTask(...args), getOptionsArgument(args));
}

/** The task that {@link fitLasso} runs. */
export function* createLassoTask(...args: FitArguments): FitTask<PenalizedModel> {
  const parsedArguments = readArguments<LassoOptions>("fitLasso", args, createLassoRules());
  return yield* fitPenalizedModel("fitLasso", parsedArguments, () => listCandidates(1, parsedArguments.options.relax));
}

/** Fits a Gaussian ridge regression to moments. */
export function fitRidge(moments: Moments, options?: PenalizedOptions<"gaussian">): PenalizedRegressor;
/** Fits the elastic net of `alpha` 0, which shrinks correlated features towards each other. */
export function fitRidge<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: PenalizedOptions<Kind>,
): PenalizedModel<Kind, Class>;
export function fitRidge(...args: FitArguments): PenalizedModel {
  return runFit(createRidgeTask(...args), getOptionsArgument(args));
}

/** The task that {@link fitRidge} runs. */
export function* createRidgeTask(...args: FitArguments): FitTask<PenalizedModel> {
  return yield* fitPenalizedModel(
    "fitRidge",
    readArguments<PenalizedOptions>("fitRidge", args, createPenalizedRules()),
    () => [{ alpha: 0 }],
  );
}
