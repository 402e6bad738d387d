import { Span } from "./span";

/** The sum of a vector's two doubles. */
// @inline
export function sumLanes(pair: v128): f64 {
  return f64x2.extract_lane(pair, 0) + f64x2.extract_lane(pair, 1);
}

/** `sum + first * second`, lane by lane, rounded twice so that every machine gives the same bits. */
// @inline
export function multiplyAdd(sum: v128, first: v128, second: v128): v128 {
  return f64x2.add(sum, f64x2.mul(first, second));
}

/** The inner product of two arrays. Four accumulators hide the latency of addition. */
export function dot(first: Span<f64>, second: Span<f64>, length: i32): f64 {
  let sum0 = f64x2.splat(0);
  let sum1 = sum0;
  let sum2 = sum0;
  let sum3 = sum0;
  let index = 0;
  for (; index + 8 <= length; index += 8) {
    const firstAddress = first.subarray(index).address;
    const secondAddress = second.subarray(index).address;
    sum0 = multiplyAdd(sum0, v128.load(firstAddress), v128.load(secondAddress));
    sum1 = multiplyAdd(sum1, v128.load(firstAddress, 16), v128.load(secondAddress, 16));
    sum2 = multiplyAdd(sum2, v128.load(firstAddress, 32), v128.load(secondAddress, 32));
    sum3 = multiplyAdd(sum3, v128.load(firstAddress, 48), v128.load(secondAddress, 48));
  }
  let sum = sumLanes(f64x2.add(f64x2.add(sum0, sum1), f64x2.add(sum2, sum3)));
  for (; index < length; index++) sum += first[index] * second[index];
  return sum;
}

/** `target += factor * source`. */
export function addScaled(target: Span<f64>, factor: f64, source: Span<f64>, length: i32): void {
  const factors = f64x2.splat(factor);
  let index = 0;
  for (; index + 8 <= length; index += 8) {
    const targetAddress = target.subarray(index).address;
    const sourceAddress = source.subarray(index).address;
    v128.store(targetAddress, multiplyAdd(v128.load(targetAddress), factors, v128.load(sourceAddress)));
    v128.store(targetAddress, multiplyAdd(v128.load(targetAddress, 16), factors, v128.load(sourceAddress, 16)), 16);
    v128.store(targetAddress, multiplyAdd(v128.load(targetAddress, 32), factors, v128.load(sourceAddress, 32)), 32);
    v128.store(targetAddress, multiplyAdd(v128.load(targetAddress, 48), factors, v128.load(sourceAddress, 48)), 48);
  }
  for (; index < length; index++) target[index] += factor * source[index];
}

/** Sets doubles to zero. `memory.fill` calls out of WebAssembly and is slow on shared memory. */
export function fillZeros(target: Span<f64>, length: i32): void {
  let index = 0;
  for (; index + 2 <= length; index += 2) target.setVector(index, f64x2.splat(0));
  if (index < length) target[index] = 0;
}

/** Copies doubles between arrays that do not overlap. */
export function copyFloat64(target: Span<f64>, source: Span<f64>, length: i32): void {
  let index = 0;
  for (; index + 2 <= length; index += 2) target.setVector(index, source.getVector(index));
  if (index < length) target[index] = source[index];
}

/** {@link multiplyAdd} for four float32 lanes. */
// @inline
export function multiplyAddFloat32(sum: v128, first: v128, second: v128): v128 {
  return f32x4.add(sum, f32x4.mul(first, second));
}
