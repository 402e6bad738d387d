/** The sufficient statistics of a set of rows for a Gaussian linear model. */
export interface CrossProducts {
  readonly rowCount: number;
  /** The sum of the rows' weights. */
  readonly weight: number;
  /** Each column's weighted mean. */
  readonly means: Float64Array;
  /** Σ wᵢ (xᵢ − mean)(xᵢ − mean)ᵀ, as a full symmetric matrix. */
  readonly products: Float64Array;
}

/** Adds `factor` times the outer product of `vector` with itself to a square matrix. */
export function addOuterProduct(matrix: Float64Array, factor: number, vector: Float64Array): void {
  const size = vector.length;
  for (let row = 0; row < size; row++) {
    for (let column = 0; column < size; column++)
      matrix[row * size + column] += factor * (vector[row] * vector[column]);
  }
}

/** The cross-products of the union of `partitions`. It only adds, so there is no cancellation. */
export function mergeCrossProducts(partitions: readonly CrossProducts[]): CrossProducts {
  const means = new Float64Array(partitions[0].means.length);
  const products = new Float64Array(partitions[0].products.length);
  let [rowCount, weight] = [0, 0];
  for (const partition of partitions) {
    if (partition.weight === 0) continue;
    const weightFraction = partition.weight / (weight + partition.weight);
    const meanDifferences = partition.means.map((mean, column) => mean - means[column]);
    for (let index = 0; index < products.length; index++) products[index] += partition.products[index];
    if (weight > 0) addOuterProduct(products, weight * weightFraction, meanDifferences);
    for (let column = 0; column < means.length; column++) means[column] += weightFraction * meanDifferences[column];
    rowCount += partition.rowCount;
    weight += partition.weight;
  }
  return { rowCount, weight, means, products };
}

/** For each of two or more `partitions`, yields the merge of all the others. Takes n log n merges rather than n². */
export function* mergeLeaveOneOut(
  partitions: readonly CrossProducts[],
  complement: readonly CrossProducts[] = [],
): Generator<CrossProducts> {
  if (partitions.length === 1) {
    yield complement[0];
    return;
  }
  const [leftHalf, rightHalf] = [partitions.slice(0, partitions.length >> 1), partitions.slice(partitions.length >> 1)];
  yield* mergeLeaveOneOut(leftHalf, [mergeCrossProducts([...complement, ...rightHalf])]);
  yield* mergeLeaveOneOut(rightHalf, [mergeCrossProducts([...complement, ...leftHalf])]);
}
