import { Span } from "../../runtime/kernel/span";
import { multiplyAdd } from "../../runtime/kernel/vectors";
import { LossRows } from "./loss-rows";

/**
 * Multiplies `scoreDeltas`, whose outputs are `deltaStride` apart, in place by the Hessian of each row from `start` to
 * `end`. `curvatures` is `rows.curvatures` or an earlier copy. For several outputs the Hessian is w (diag p − p pᵀ).
 */
export function multiplyRowHessians(
  rows: LossRows,
  curvatures: Span<f64>,
  scoreDeltas: Span<f64>,
  deltaStride: i32,
  start: i32,
  end: i32,
): void {
  const stride = rows.outputStride;
  const outputCount = rows.outputCount;
  if (outputCount === 1) {
    for (let row = start; row < end; row += 2)
      scoreDeltas.setVector(row, f64x2.mul(scoreDeltas.getVector(row), curvatures.getVector(row)));
    return;
  }
  for (let row = start; row < end; row += 2) {
    let curvatureSum = f64x2.splat(f64.MIN_NORMAL_VALUE);
    let weightedDeltaSum = f64x2.splat(0);
    for (let output = 0; output < outputCount; output++) {
      const curvature = curvatures.getVector(output * stride + row);
      curvatureSum = f64x2.add(curvatureSum, curvature);
      weightedDeltaSum = multiplyAdd(weightedDeltaSum, curvature, scoreDeltas.getVector(output * deltaStride + row));
    }
    const meanDelta = f64x2.div(weightedDeltaSum, curvatureSum);
    for (let output = 0; output < outputCount; output++) {
      const centeredDeltas = f64x2.sub(scoreDeltas.getVector(output * deltaStride + row), meanDelta);
      scoreDeltas.setVector(
        output * deltaStride + row,
        f64x2.mul(centeredDeltas, curvatures.getVector(output * stride + row)),
      );
    }
  }
}
