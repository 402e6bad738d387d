// Least squares with absorbed fixed effects: the ordinary fit runs on the demeaned sample.
import { ShrinkfitError } from "../../core/errors.ts";
import { withFixedEffects } from "../../model/formula-input.ts";
import { DISPOSE } from "../../runtime/workspace.ts";
import type { RobustKind } from "../inference/centered-fit.ts";
import { resolveRobustKind } from "../inference/sandwich.ts";
import type { OlsFit } from "../ols/state.ts";
import type { RowSample, Sample } from "../sample.ts";
import { Absorber, openAbsorberWorkspace } from "./absorber.ts";
import { countAbsorbedParameters, countUnnestedParameters } from "./parameter-count.ts";

/** A demeaned sample, which is in kernel memory until this is disposed of. */
export interface Absorption extends Disposable {
  readonly sample: RowSample;
  /** Completes a fit to `sample` with the effects that its slopes imply. */
  addFixedEffects(fit: OlsFit): OlsFit;
  /** The fixed effects' part of k in HC1's correction. */
  countUnnestedParameters(): number;
}

/** Demeans `sample` by its fixed effects; undefined if it has none. */
export function absorbFixedEffects(sample: Sample, threads?: number): Absorption | undefined {
  if (!("training" in sample && sample.training.absorbedFactors)) return undefined;
  const { absorbedFactors: factors, weights, groups } = sample.training;
  const workspace = openAbsorberWorkspace(sample.design, factors, threads);
  try {
    const absorber = new Absorber(workspace, sample.design, factors);
    absorber.demean(weights);
    return {
      sample: { ...sample, design: absorber.design, columns: absorber.columns },
      addFixedEffects(fit) {
        const { predictor } = fit;
        const effects = absorber.recoverEffects(predictor.coefficients);
        const schema = withFixedEffects(predictor.schema, factors, effects, countAbsorbedParameters(factors));
        return {
          ...fit,
          predictor: { ...predictor, schema },
          overallSumOfSquares: absorber.sumsOfSquares[sample.names.length],
        };
      },
      countUnnestedParameters: () => countUnnestedParameters(factors, groups),
      [DISPOSE]: () => workspace[DISPOSE](),
    };
  } catch (error) {
    workspace[DISPOSE]();
    throw error;
  }
}

/** {@link resolveRobustKind} with fixed effects. Each row's leverage is then unknown, so without groups true means "HC1". */
export function resolveAbsorbedRobustKind(
  ...[functionName, options]: Parameters<typeof resolveRobustKind>
): RobustKind | undefined {
  const { robust, groups } = options;
  if (groups !== undefined || !robust || robust === "HC0") return resolveRobustKind(functionName, options);
  if (robust === true || robust === "HC1") return "HC1";
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${functionName}: with fixed effects and no groups, robust must be "HC0" or "HC1"; got "${robust}".`,
  );
}
