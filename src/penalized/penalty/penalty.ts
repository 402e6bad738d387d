// The parameters of the penalty. Its value, proximal operator and KKT violation are in kernel/penalty.ts.
import type { SharedFloat64Array, Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import type { PenalizedData } from "../data.ts";
import type { GroupState } from "../kernel.generated.ts";
import type { AllOptions, PerFeature } from "../options.ts";
import type { TrainingStatistics } from "../training-statistics.ts";
import { computeFactorScale, readAllFeatures, readPerFeature } from "./per-feature.ts";

/** Where the derivative of MCP or SCAD starts to decrease, and where it reaches 0, as multiples of lambda. */
export interface Knots {
  readonly firstKnot: number;
  readonly gamma: number;
}

/** What converts a penalty to the units of one solver's training rows. */
export interface PenaltyScaling {
  readonly statistics: TrainingStatistics;
  /** Per feature, followed by the intercept's. 0 marks an excluded feature. */
  readonly columnScales: Float64Array;
  /** Multiplies the ridge term. */
  readonly ridgeScale: number;
  /** The loss's typical second derivative, which divides the knots. */
  readonly curvatureScale: number;
  readonly hasIntercept: boolean;
}

/** A penalty, except for alpha and lambda, which vary during a search. */
export interface Penalty {
  /** Per feature: 0 is unpenalized and Infinity is excluded. */
  readonly factors: Float64Array;
  /** Whether it applies to the coefficients of standardized columns. */
  readonly standardize: boolean;
  /** Per feature, followed by an infinite bound for the intercept. */
  readonly lowerBounds: SharedFloat64Array;
  readonly upperBounds: SharedFloat64Array;
  /** Makes the l1 term MCP or SCAD. */
  readonly knots?: Knots;
  /** Makes it a group penalty, and loads the groups for one solver. */
  readonly loadGroups?: (scaling: PenaltyScaling) => Struct<GroupState>;
}

/** The options that determine a {@link Penalty}. */
export type PenaltyOptions = Pick<AllOptions, "penaltyFactor" | "standardize" | "lowerBounds" | "upperBounds">;

/** Resolves `options` against the features of `data`. The bounds are in kernel memory, shared by all folds. */
export function createPenalty(workspace: Workspace, data: PenalizedData, options: PenaltyOptions): Penalty {
  function loadBounds(
    optionName: string,
    optionValue: PerFeature | undefined,
    defaultBound: number,
  ): SharedFloat64Array {
    const bounds = workspace.allocateFloat64(data.featureCount + 1).fill(defaultBound);
    bounds.set(readPerFeature(optionName, optionValue, defaultBound, data));
    return bounds;
  }

  const factors = readPerFeature("penaltyFactor", options.penaltyFactor, 1, data);
  // Features that the solver omits count toward the mean.
  const factorScale = computeFactorScale(
    data.retainedFeatures && typeof options.penaltyFactor === "object"
      ? readAllFeatures("penaltyFactor", options.penaltyFactor, 1, data)
      : factors,
  );
  return {
    factors: factors.map((factor) => factor * factorScale),
    standardize: options.standardize ?? true,
    lowerBounds: loadBounds("lowerBounds", options.lowerBounds, -Infinity),
    upperBounds: loadBounds("upperBounds", options.upperBounds, Infinity),
  };
}
