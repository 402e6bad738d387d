// MCP and SCAD: penalties that select features as the lasso does, but do not shrink large coefficients.
import { ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import type { Label, Target } from "../model/types.ts";
import { type FitTask, runFit } from "../runtime/fit-runner.ts";
import type { Moments } from "../stats/moments.ts";
import type { Input } from "../table/input.ts";
import type { PenalizedModel, PenalizedRegressor } from "./model.ts";
import { type ConcaveOptions, createConcaveRules, type Family } from "./options.ts";
import type { Knots } from "./penalty/penalty.ts";
import { type FitArguments, fitPenalizedModel, getOptionsArgument, readArguments } from "./tune.ts";

const DEFAULT_KNOTS = { mcp: { firstKnot: 0, gamma: 3 }, scad: { firstKnot: 1, gamma: 3.7 } };

/** The knots of `penalty` for the option `gamma`. */
export function readKnots(caller: string, penalty: "mcp" | "scad", gamma = DEFAULT_KNOTS[penalty].gamma): Knots {
  const { firstKnot } = DEFAULT_KNOTS[penalty];
  // At or below this bound, the objective is not convex even in one standardized coefficient.
  if (gamma > firstKnot + 1) return { firstKnot, gamma };
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${caller}: gamma must be greater than ${firstKnot + 1} for ${penalty.toUpperCase()}; got ${gamma}.`,
  );
}

function* fitConcavePenalty(caller: string, penalty: "mcp" | "scad", args: FitArguments): FitTask<PenalizedModel> {
  const parsedArguments = readArguments<ConcaveOptions>(caller, args, createConcaveRules());
  const { alpha = 1, gamma } = parsedArguments.options;
  const candidateKnots = (isList(gamma) ? Array.from(gamma) : [gamma]).map((value) =>
    readKnots(caller, penalty, value),
  );
  return yield* fitPenalizedModel(caller, parsedArguments, (solver) =>
    candidateKnots.map((knots) => ({
      penalty,
      alpha,
      gamma: knots.gamma,
      applyPenalty: () => solver.setPenalty({ ...solver.penalty, knots }),
    })),
  );
}

/** Fits a Gaussian MCP regression to moments. */
export function fitMcp(moments: Moments, options?: ConcaveOptions<"gaussian">): PenalizedRegressor;
/** Fits a linear model with the minimax concave penalty, whose shrinkage decreases to 0 as a coefficient grows. */
export function fitMcp<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: ConcaveOptions<Kind>,
): PenalizedModel<Kind, Class>;
export function fitMcp(...args: FitArguments): PenalizedModel {
  return runFit(createMcpTask(...args), getOptionsArgument(args));
}

/** The task that {@link fitMcp} runs. */
export function* createMcpTask(...args: FitArguments): FitTask<PenalizedModel> {
  return yield* fitConcavePenalty("fitMcp", "mcp", args);
}

/** Fits a Gaussian SCAD regression to moments. */
export function fitScad(moments: Moments, options?: ConcaveOptions<"gaussian">): PenalizedRegressor;
/** Fits a linear model with the SCAD penalty, which is the lasso for small coefficients and constant for large ones. */
export function fitScad<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: ConcaveOptions<Kind>,
): PenalizedModel<Kind, Class>;
export function fitScad(...args: FitArguments): PenalizedModel {
  return runFit(createScadTask(...args), getOptionsArgument(args));
}

/** The task that {@link fitScad} runs. */
export function* createScadTask(...args: FitArguments): FitTask<PenalizedModel> {
  return yield* fitConcavePenalty("fitScad", "scad", args);
}
