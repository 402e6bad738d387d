// The sandwich covariance of a Cox model (Lin and Wei 1989), and the cluster jackknife for few groups.
import { computeCholeskyFactor, solveCholesky } from "../../linalg/dense/cholesky.ts";
import { computeInnerProducts, multiplyDense, transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { getColumns, scaleInPlace } from "../../linalg/panels.ts";
import type { TrainingData } from "../../model/training-data.ts";
import { addScaledVector } from "../../optimize/newton.ts";
import type { RobustCovariance } from "../inference/centered-fit.ts";
import { type CoefficientMap, findNullVectors } from "./information.ts";
import { INFORMATION_TOLERANCE, type PartialLikelihood } from "./partial-likelihood.ts";

/** With at most this many groups, the sandwich understates the variance, and one Hessian per group is affordable. */
const MAX_JACKKNIFE_GROUP_COUNT = 50;

/** A fit whose likelihood was last evaluated at `parameters`. */
export interface CoxMinimum {
  readonly likelihood: PartialLikelihood;
  readonly coefficientMap: CoefficientMap;
  readonly parameters: Float64Array;
  /** The Hessian's Cholesky factor R, the estimated columns of R⁻¹, and those as coefficients. */
  readonly factor: Matrix;
  readonly inverseFactor: Matrix;
  readonly basis: Matrix;
}

/** Groups × coordinates: each group's influence on the estimate, in coordinates where the Hessian is the identity. */
interface Influences {
  readonly influences: Matrix;
  readonly undefinedDirection?: Float64Array;
}

function sumScoreResiduals({ likelihood, inverseFactor }: CoxMinimum, rows: TrainingData, count: number): Influences {
  const { groups, rowCount } = rows;
  const influences = Matrix.zeros(count, inverseFactor.columns);
  for (const [index, direction] of getColumns(inverseFactor).entries()) {
    const [residuals, sums] = [likelihood.computeScoreResiduals(direction), influences.column(index)];
    for (let row = 0; row < rowCount; row++) sums[groups ? groups[row] : row] += residuals[row];
  }
  return { influences };
}

/** One Newton step from the estimate, without each group in turn. */
function computeJackknifeSteps(minimum: CoxMinimum, groups: Int32Array, groupCount: number): Influences {
  const { likelihood, coefficientMap, parameters, factor } = minimum;
  const { parameterIndices } = coefficientMap;
  const weights = new Float64Array(likelihood.weights);
  const steps = Matrix.zeros(parameters.length, groupCount);
  let nullSum: Float64Array = new Float64Array(parameters.length);
  for (let group = 0; group < groupCount; group++) {
    for (let row = 0; row < groups.length; row++) likelihood.weights[row] = groups[row] === group ? 0 : weights[row];
    const { gradient } = likelihood.evaluate(parameters);
    const hessian = likelihood.computeHessian();
    const groupFactor = computeCholeskyFactor(hessian, INFORMATION_TOLERANCE);
    steps.column(group).set(solveCholesky(groupFactor, gradient));
    // Unequal multipliers keep the null vectors from cancelling.
    for (const [index, vector] of findNullVectors(hessian, groupFactor, parameterIndices))
      nullSum = addScaledVector(nullSum, Math.sqrt(2 + index + group / Math.PI) / factor.get(index, index), vector);
  }
  likelihood.weights.set(weights);
  const whitenedSteps = transposeDense(multiplyDense(factor, steps));
  const influences = Matrix.zeros(groupCount, parameterIndices.length);
  for (const [column, index] of parameterIndices.entries()) influences.column(column).set(whitenedSteps.column(index));
  return {
    influences,
    undefinedDirection: nullSum.some(Boolean) ? coefficientMap.toCoefficients(nullSum).data : undefined,
  };
}

/** The robust covariance, clustered if `rows` has groups. It may evaluate the likelihood under other weights. */
export function computeRobustCovariance(
  minimum: CoxMinimum,
  rows: TrainingData,
  requestedKind: true | "HC0" | "HC1",
  threads: number,
): RobustCovariance {
  const { groups, rowCount } = rows;
  const groupCount = groups && 1 + groups.reduce((maxGroup, group) => Math.max(maxGroup, group), 0);
  const unitCount = groupCount ?? rowCount;
  const isJackknife = requestedKind === true && groups && unitCount <= MAX_JACKKNIFE_GROUP_COUNT;
  const kind = isJackknife ? "HC3" : requestedKind === true ? "HC0" : requestedKind;
  const { influences, undefinedDirection } = isJackknife
    ? computeJackknifeSteps(minimum, groups, unitCount)
    : sumScoreResiduals(minimum, rows, unitCount);
  const meatFactor = computeCholeskyFactor(computeInnerProducts(influences, influences, threads), 1e-14);
  const root = multiplyDense(minimum.basis, transposeDense(meatFactor), threads).data;
  const correction = (unitCount / (unitCount - 1)) * ((rowCount - 1) / (rowCount - influences.columns));
  if (kind === "HC1") scaleInPlace(root, Math.sqrt(correction));
  if (unitCount === 1) root.fill(Number.NaN);
  return { kind, root, groupCount, undefinedDirection };
}
