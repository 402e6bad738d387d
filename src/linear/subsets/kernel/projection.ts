import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot } from "../../../runtime/kernel/vectors";

/** `vectorCount` vectors and then a target, stored contiguously, with the statistics for greedy selection. */
@unmanaged
export class ProjectionState {
  values!: Span<f64>;
  length!: i32;
  vectorCount!: i32;
  /** Each vector's squared norm, or 0 once it has been selected. */
  squaredNorms!: Span<f64>;
  /** Each vector's inner product with the target. */
  targetProducts!: Span<f64>;
}

/** Deactivates vector `selectedIndex` and projects it out of the others and the target. −1 only computes the statistics. */
export function projectOutVector(state: ProjectionState, selectedIndex: i32): void {
  const length = state.length;
  const direction = state.values.subarray(selectedIndex * length);
  const target = state.values.subarray(state.vectorCount * length);
  const scale = selectedIndex < 0 ? 0 : -1 / state.squaredNorms[selectedIndex];
  if (selectedIndex >= 0) {
    addScaled(target, scale * state.targetProducts[selectedIndex], direction, length);
    state.squaredNorms[selectedIndex] = 0;
  }
  for (let index = 0; index < state.vectorCount; index++) {
    const vector = state.values.subarray(index * length);
    if (selectedIndex >= 0) {
      if (state.squaredNorms[index] === 0) continue;
      addScaled(vector, scale * dot(vector, direction, length), direction, length);
    }
    state.squaredNorms[index] = dot(vector, vector, length);
    state.targetProducts[index] = dot(vector, target, length);
  }
}
