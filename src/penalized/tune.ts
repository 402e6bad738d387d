// The driver shared by all penalized estimators: cross-validates the candidates, then fits the best on all rows.

import { ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset, checkOptions, isList, type OptionRules } from "../core/options.ts";
import { createLoss } from "../loss/families.ts";
import { meanSquaredError } from "../metrics/regression.ts";
import { type Scorer, toScorers } from "../metrics/scorer.ts";
import type { Target } from "../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../runtime/fit-runner.ts";
import { isMoments, type Moments } from "../stats/moments.ts";
import type { Input } from "../table/input.ts";
import { findMinIndex } from "../validation/scores.ts";
import { readPenalizedData } from "./data.ts";
import { collectDataWarnings, createModelState, solveFullDataPath } from "./full-data-path.ts";
import type { LambdaCurve, LambdaSearch } from "./lambda-curve.ts";
import { createDefaultGrid, createExplicitGrid } from "./lambda-grid.ts";
import { type SearchResult, searchLambdas } from "./lambda-search.ts";
import { createModel, type Hyperparameters, type PenalizedModel, type PenalizedState } from "./model.ts";
import { type AllOptions, DEFAULT_FAMILY } from "./options.ts";
import { MAX_LAMBDA_COUNT } from "./path-solver.ts";
import { openSolverWorkspace, Solver } from "./solver.ts";

/** One hyperparameter setting, whose lambda grid is searched. */
export interface Candidate extends Hyperparameters {
  /** Sets this candidate's penalty on every solver, and may return the `ratioFactor` of its default grid. */
  readonly applyPenalty?: () => number | undefined;
}

/** The arguments of a public function: rows and y, or moments; then options. */
export type FitArguments = readonly [x: Input | Moments, y?: Target | object, options?: object];

/** The unchecked options among a public function's arguments. */
export function getOptionsArgument([x, secondArgument, thirdArgument]: FitArguments): object | undefined {
  return (isMoments(x) ? secondArgument : thirdArgument) as object | undefined;
}

/** Resolves a public function's overloads and validates its options. `y` is undefined when `x` holds moments. */
export function readArguments<Options extends object>(
  caller: string,
  args: FitArguments,
  rules: OptionRules<Options>,
): { x: Input | Moments; y?: Target; options: Options } {
  const [x, y] = args;
  const options = checkOptions(caller, getOptionsArgument(args) as Options, rules);
  return isMoments(x) ? { x, options } : { x, y: (y ?? null) as Target, options };
}

/** Resets the full-data solver for `candidate`, and returns its lambda grid. */
function prepareCandidate(solver: Solver, candidate: Candidate, lambda: AllOptions["lambda"]): Float64Array {
  const ratioFactor = candidate.applyPenalty?.();
  if (candidate.relax !== undefined) solver.setRelax(candidate.relax);
  solver.resetPaths([solver.fullDataSolver], candidate.alpha);
  return lambda === undefined
    ? createDefaultGrid(solver, candidate.alpha, ratioFactor, MAX_LAMBDA_COUNT)
    : createExplicitGrid(lambda);
}

function* searchCandidates(
  solver: Solver,
  candidates: readonly Candidate[],
  options: AllOptions,
  scorers: readonly Scorer[] | undefined,
): FitTask<SearchResult[]> {
  const { lambda } = options;
  const results: SearchResult[] = [];
  for (const [candidateIndex, candidate] of candidates.entries()) {
    const result = yield* searchLambdas(solver, {
      alpha: candidate.alpha,
      lambdas: prepareCandidate(solver, candidate, lambda),
      isDefaultGrid: lambda === undefined,
      scorers,
      candidateIndex,
      candidateCount: candidates.length,
    });
    results.push(result);
    if (result.isStopped) break;
  }
  return results;
}

function* fitBestCandidate(
  solver: Solver,
  candidates: readonly Candidate[],
  options: AllOptions,
  scorers: readonly Scorer[] | undefined,
): FitTask<PenalizedState> {
  const results = yield* searchCandidates(solver, candidates, options, scorers);
  const bestIndex = findMinIndex(results.map(({ minError }) => minError));
  const { curve, otherCurves, converged } = results[bestIndex];
  prepareCandidate(solver, candidates[bestIndex], 0);
  const points = runFit(solveFullDataPath(solver, curve.lambdas));

  const warnings = collectDataWarnings(solver);
  const { isInterrupted } = yield* getFitStatus();
  if (
    !isInterrupted &&
    typeof options.lambda === "object" &&
    curve.lambdas.length > 1 &&
    curve.lambdaMin === curve.lambdas.at(-1) &&
    curve.lambdaMin > 0
  ) {
    warnings.push("The best lambda is the smallest value in options.lambda. Add smaller values, or omit lambda.");
  }
  if (!converged) warnings.push("In some folds the solver did not reach the tolerance at every lambda.");

  const devianceName = solver.data.loss.isQuadratic ? "meanSquaredError" : "deviance";
  const best = candidates[bestIndex];
  // The curves by one hyperparameter, with the others at their best values.
  const listCurves = <Name extends "alpha" | "gamma" | "relax">(name: Name) =>
    results.flatMap(({ curve: candidateCurve }, index) =>
      (["alpha", "gamma", "relax"] as const).every(
        (other) => other === name || candidates[index][other] === best[other],
      )
        ? ({ [name]: candidates[index][name], ...candidateCurve } as LambdaCurve & Record<Name, number>)
        : [],
    );
  const cv: LambdaSearch = {
    ...curve,
    metric: scorers?.[0].name ?? devianceName,
    otherMetrics:
      scorers && scorers.length > 1
        ? scorers.slice(1).map(({ name }, index) => ({ metric: name, ...otherCurves[index] }))
        : undefined,
    nonzero: Int32Array.from(points, (point) => point.nonzeroCount),
    byAlpha: best.gamma === undefined ? listCurves("alpha") : undefined,
    byGamma: best.gamma === undefined ? undefined : listCurves("gamma"),
    byRelax: best.relax === undefined ? undefined : listCurves("relax"),
  };
  const selectedIndex = curve.lambdas.indexOf(options.select === "1se" ? curve.lambda1se : curve.lambdaMin);
  const status = yield* getFitStatus(warnings);
  return createModelState(solver.data, points[selectedIndex], { ...best, ...status, cv });
}

/** The scorers of `options.metric`; undefined for the deviance, which the solver computes without predictions. */
function readScorers(
  caller: string,
  { family = DEFAULT_FAMILY, metric = "deviance" }: AllOptions,
  hasOnlyMoments: boolean,
): Scorer[] | undefined {
  if (metric === "deviance") return undefined;
  const { isQuadratic, isClassification, coupling } = createLoss(family);
  const scorers = toScorers(metric);
  if (scorers.some(({ takes }) => (takes === "risks") !== (coupling === "global"))) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${caller}: metric "concordanceIndex" requires family "cox", whose only other metric is "deviance"; got family "${family}".`,
    );
  }
  if (coupling === "global") return scorers;
  if (isQuadratic && scorers.length === 1 && scorers[0].compute === meanSquaredError) return undefined;
  const mismatchedScorer = scorers.find(({ takes }) => (takes === "numbers") === isClassification);
  if (mismatchedScorer) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${caller}: metric "${mismatchedScorer.name}" requires a family for ${isClassification ? "numbers" : "classes"}; got "${family}". Set family, or remove metric.`,
    );
  }
  if (!hasOnlyMoments) return scorers;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${caller}: moments support only metric "meanSquaredError". Pass x and y, or remove metric.`,
  );
}

/** Fits a penalized model. `listCandidates` returns the hyperparameter settings, once the solver is initialized. */
export function* fitPenalizedModel(
  caller: string,
  { x, y, options }: ReturnType<typeof readArguments<AllOptions>>,
  listCandidates: (solver: Solver) => readonly Candidate[],
): FitTask<PenalizedModel> {
  const { lambda, alpha, gamma, relax } = options;
  const shouldCrossValidate = typeof lambda !== "number" || relax === true || [alpha, gamma, relax].some(isList);
  if (!shouldCrossValidate)
    assertOptionsUnset(caller, options, ["folds", "select", "metric"], "when lambda is one number");
  const scorers = readScorers(caller, options, y === undefined);
  const data = readPenalizedData(caller, x, y, options, shouldCrossValidate, scorers !== undefined);
  using workspace = openSolverWorkspace(data, options, shouldCrossValidate);
  const solver = new Solver(workspace, data, options, shouldCrossValidate);
  const candidates = listCandidates(solver);
  if (shouldCrossValidate) return createModel(yield* fitBestCandidate(solver, candidates, options, scorers));
  const [point] = yield* solveFullDataPath(solver, prepareCandidate(solver, candidates[0], lambda));
  const status = yield* getFitStatus(collectDataWarnings(solver));
  return createModel(createModelState(data, point, { ...candidates[0], ...status }));
}
