import { Displayable, type Report } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset } from "../core/options.ts";
import type { FitStatus } from "../core/progress.ts";
import { Matrix } from "../linalg/matrix.ts";
import type { Label, Target } from "../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../runtime/fit-runner.ts";
import type { Moments } from "../stats/moments.ts";
import type { Input } from "../table/input.ts";
import { readKnots } from "./concave.ts";
import { type PenalizedData, readPenalizedData } from "./data.ts";
import {
  collectDataWarnings,
  createModelState,
  formatConvergenceWarning,
  type PathPoint,
  solveFullDataPath,
} from "./full-data-path.ts";
import { setGroupPenalty } from "./group-lasso.ts";
import { createDefaultGrid, createExplicitGrid } from "./lambda-grid.ts";
import { createModel, formatTitle, getPenaltyTitle, type Hyperparameters, type PenalizedModel } from "./model.ts";
import { createPathRules, type Family, type PathOptions } from "./options.ts";
import { openSolverWorkspace, Solver } from "./solver.ts";
import { type FitArguments, getOptionsArgument, readArguments } from "./tune.ts";

const MAX_DISPLAYED_LAMBDAS = 12;
const INAPPLICABLE_OPTIONS = {
  elasticNet: ["featureGroups", "gamma"],
  group: ["gamma", "relax", "standardize", "lowerBounds", "upperBounds"],
  mcp: ["featureGroups", "relax"],
  scad: ["featureGroups", "relax"],
} as const;

/** The solutions of an elastic net along a grid of lambdas. */
export class ElasticNetPath<Fitted = PenalizedModel> extends Displayable {
  readonly featureNames: readonly string[];
  readonly alpha: number;
  /** In decreasing order. */
  readonly lambdas: Float64Array;
  /** At each lambda, the number of features with a non-zero coefficient. */
  readonly nonzero: Int32Array;
  /** At each lambda, the fraction of the null deviance that the fit explains. */
  readonly devianceExplained: Float64Array;
  /** Each feature's weighted population standard deviation. Multiply by a coefficient to standardize it. */
  readonly standardDeviations: Float64Array;
  readonly converged: boolean;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;
  readonly #data: Omit<PenalizedData, "source">;
  readonly #hyperparameters: Hyperparameters;
  readonly #points: readonly PathPoint[];
  readonly #dataWarnings: readonly string[];

  /** @internal Use {@link elasticNetPath}. */
  constructor(solver: Solver, hyperparameters: Hyperparameters, points: readonly PathPoint[], status: FitStatus) {
    super();
    const { source: _source, ...data } = solver.data;
    const unconvergedPoint = points.find((point) => !point.converged);
    this.featureNames = data.featureNames;
    this.alpha = hyperparameters.alpha;
    this.#hyperparameters = hyperparameters;
    this.lambdas = Float64Array.from(points, (point) => point.lambda);
    this.nonzero = Int32Array.from(points, (point) => point.nonzeroCount);
    this.devianceExplained = Float64Array.from(points, (point) => point.devianceExplained);
    this.standardDeviations = new Float64Array(data.featureNames.length);
    const { standardDeviations } = solver.fullDataSolver.statistics;
    for (let feature = 0; feature < data.featureCount; feature++)
      this.standardDeviations[data.retainedFeatures?.[feature] ?? feature] = standardDeviations[feature];
    this.converged = !unconvergedPoint;
    this.warnings = Object.freeze(
      unconvergedPoint ? [...status.warnings, formatConvergenceWarning(unconvergedPoint.lambda)] : status.warnings,
    );
    this.isInterrupted = status.isInterrupted;
    this.#data = data;
    this.#points = points;
    this.#dataWarnings = collectDataWarnings(solver);
    Object.freeze(this);
  }

  /** A new features × lambdas matrix, in original units. For the multinomial family the rows are grouped by class. */
  get coefficients(): Matrix {
    const matrix = Matrix.zeros(this.featureNames.length * this.#data.outputCount, this.#points.length);
    for (const [index, { solution }] of this.#points.entries()) {
      const column = matrix.column(index);
      for (let entry = 0; entry < solution.flatIndices.length; entry++)
        column[solution.flatIndices[entry]] = solution.values[entry];
    }
    return matrix;
  }

  /** The model at `lambdas[index]`. */
  model(index: number): Fitted {
    const point = Number.isInteger(index) ? this.#points[index] : undefined;
    if (!point) {
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `model(index): index must be an integer from 0 to ${this.#points.length - 1}; got ${formatValue(index)}. For another lambda, use fitElasticNet.`,
      );
    }
    return createModel(
      createModelState(this.#data, point, {
        ...this.#hyperparameters,
        warnings: this.#dataWarnings,
        isInterrupted: false,
      }),
    ) as Fitted;
  }

  /** A sample of the lambdas, for display. */
  report(): Report {
    const points = this.#points;
    const name = `${getPenaltyTitle(this.#hyperparameters.penalty)} path`;
    const stride = Math.ceil(points.length / MAX_DISPLAYED_LAMBDAS);
    const rows = points
      .map(({ lambda, nonzeroCount: nonzero, devianceExplained }, index) => [index, lambda, nonzero, devianceExplained])
      .filter((_, index) => index % stride === 0 || index === points.length - 1);
    return {
      title: `${formatTitle(name, this.#data.description.family, this.#hyperparameters)}, ${points.length} lambdas`,
      parts: [{ header: ["index", "lambda", "non-zero", "deviance explained"], rows }, ...this.warnings],
    };
  }
}

/** Solves a Gaussian elastic net on moments at each lambda of a grid. */
export function elasticNetPath(
  moments: Moments,
  options?: PathOptions<"gaussian">,
): ElasticNetPath<PenalizedModel<"gaussian">>;
/** Solves an elastic net, or another `penalty`, at each lambda of a grid, with no cross-validation. */
export function elasticNetPath<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: PathOptions<Kind>,
): ElasticNetPath<PenalizedModel<Kind, Class>>;
export function elasticNetPath(...args: FitArguments): ElasticNetPath {
  return runFit(createElasticNetPathTask(...args), getOptionsArgument(args));
}

/** The task that {@link elasticNetPath} runs. */
export function* createElasticNetPathTask(...args: FitArguments): FitTask<ElasticNetPath> {
  const { x, y, options } = readArguments<PathOptions>("elasticNetPath", args, createPathRules());
  const { penalty = "elasticNet", alpha = penalty === "elasticNet" ? 0.5 : 1, lambda, relax } = options;
  assertOptionsUnset("elasticNetPath", options, INAPPLICABLE_OPTIONS[penalty], `with penalty "${penalty}"`);
  const knots =
    penalty === "mcp" || penalty === "scad" ? readKnots("elasticNetPath", penalty, options.gamma) : undefined;
  const data = readPenalizedData("elasticNetPath", x, y, options, false);
  using workspace = openSolverWorkspace(data, options, false);
  const solver = new Solver(workspace, data, options, false);
  if (penalty === "group") setGroupPenalty(solver, options.featureGroups);
  if (knots) solver.setPenalty({ ...solver.penalty, knots });
  if (relax !== undefined) solver.setRelax(relax);
  solver.resetPaths([solver.fullDataSolver], alpha);
  const lambdas = lambda === undefined ? createDefaultGrid(solver, alpha) : createExplicitGrid(lambda);
  const points = yield* solveFullDataPath(solver, lambdas);
  const hyperparameters = {
    penalty: penalty === "elasticNet" ? undefined : penalty,
    alpha,
    gamma: knots?.gamma,
    relax,
  };
  return new ElasticNetPath(solver, hyperparameters, points, yield* getFitStatus(collectDataWarnings(solver)));
}
