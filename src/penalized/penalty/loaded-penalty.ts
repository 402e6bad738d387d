import type { SharedFloat64Array, Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import { PenaltyState } from "../kernel.generated.ts";
import type { Penalty, PenaltyScaling } from "./penalty.ts";

/** One solver's penalty in kernel memory, converted to the original units of its training columns. */
export class LoadedPenalty {
  readonly struct: Struct<PenaltyState>;
  readonly #workspace: Workspace;
  readonly #coefficientCount: number;
  /** Per feature, followed by 0 for the intercept. */
  readonly #l1Scales: SharedFloat64Array;
  readonly #l2Scales: SharedFloat64Array;
  /** Allocated on first use. */
  #curvatureScales: SharedFloat64Array | undefined;
  #penalizedCoefficients: SharedFloat64Array | undefined;

  constructor(workspace: Workspace, featureCount: number, outputCount: number) {
    this.#workspace = workspace;
    this.#coefficientCount = (featureCount + 1) * outputCount;
    this.#l1Scales = workspace.allocateFloat64(featureCount + 1);
    this.#l2Scales = workspace.allocateFloat64(featureCount + 1);
    this.struct = workspace.createStruct(PenaltyState, { l1Scales: this.#l1Scales, l2Scales: this.#l2Scales });
  }

  /** Loads `penalty`. Returns the factor that converts lambda to the scale of KKT violations. */
  load(penalty: Penalty, scaling: PenaltyScaling): number {
    const { factors, standardize, lowerBounds, upperBounds, knots, loadGroups } = penalty;
    const { statistics, columnScales, ridgeScale, curvatureScale } = scaling;
    if (knots) this.#curvatureScales ??= this.#workspace.allocateFloat64(factors.length);
    const curvatureScales = this.#curvatureScales;
    let lambdaScale = 1;
    for (let feature = 0; feature < factors.length; feature++) {
      const scale = standardize ? statistics.standardDeviations[feature] : 1;
      const isIncluded = columnScales[feature] > 0;
      this.#l1Scales[feature] = isIncluded ? factors[feature] * scale : 1;
      this.#l2Scales[feature] = this.#l1Scales[feature] * scale * ridgeScale;
      if (curvatureScales) curvatureScales[feature] = curvatureScale * scale * scale;
      if (isIncluded) lambdaScale = Math.min(lambdaScale, scale / columnScales[feature]);
    }
    this.struct.set({ lowerBounds, upperBounds });
    if (knots) this.struct.set({ ...knots, isConcave: true, curvatureScales });
    if (loadGroups) this.struct.set({ hasGroups: true, groups: loadGroups(scaling) });
    return loadGroups ? 1 : lambdaScale;
  }

  /** Sets the weight of the penalized solution in a relaxed fit. */
  setRelax(relax: number): void {
    this.#penalizedCoefficients ??= this.#workspace.allocateFloat64(this.#coefficientCount);
    this.struct.set({ refitWeight: 1 - relax, penalizedCoefficients: this.#penalizedCoefficients });
  }
}
