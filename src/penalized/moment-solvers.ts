// Gaussian solvers that read only cross-products. A fold's validation error comes from that fold's cross-products.

import { addOuterProduct, type CrossProducts, mergeCrossProducts } from "../linalg/merge-cross-products.ts";
import type { SharedFloat64Array } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import { splitFoldMoments } from "../validation/fold-moments.ts";
import { Problem } from "./kernel.generated.ts";
import { PathSolver, type PathSolvers, type SolverConfig } from "./path-solver.ts";
import type { TrainingStatistics } from "./training-statistics.ts";

/** The second moments of the columns about `center`, in kernel memory. */
function loadCenteredMoments(
  workspace: Workspace,
  { weight, means, products }: CrossProducts,
  center: Float64Array,
): SharedFloat64Array {
  const moments = workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, products.length + 1);
  for (let index = 0; index < products.length; index++) moments[index] = products[index] / weight;
  if (center !== means)
    addOuterProduct(
      moments,
      1,
      means.map((mean, column) => mean - center[column]),
    );
  return moments;
}

/** Creates the solver for all of `foldMoments` and, with `shouldCrossValidate`, one solver per validation fold. */
export function createMomentSolvers(
  workspace: Workspace,
  config: SolverConfig,
  foldMoments: readonly CrossProducts[],
  shouldCrossValidate: boolean,
  isTimeOrdered?: boolean,
): PathSolvers {
  const { featureCount, hasIntercept } = config;
  const columnCount = featureCount + 1;
  const problem = workspace.createStruct(Problem, { usesMoments: true, columnCount, outputCount: 1 });

  function createPathSolver(trainingProducts: CrossProducts, validationProducts?: CrossProducts): PathSolver {
    const { weight, means, products } = trainingProducts;
    const center = hasIntercept ? means : new Float64Array(columnCount);
    const moments = loadCenteredMoments(workspace, trainingProducts, center);
    const statistics: TrainingStatistics = {
      origins: means,
      means: new Float64Array(featureCount),
      standardDeviations: means.map((_, column) => Math.sqrt(products[column * (columnCount + 1)] / weight)),
      responseOrigin: center[featureCount],
      gradientScale: Math.sqrt(moments[columnCount * columnCount - 1]),
      trainingWeight: weight,
      validationWeight: validationProducts?.weight ?? 0,
    };
    return new PathSolver(workspace, config, statistics, {
      problem,
      isParallel: !validationProducts,
      gramCapacity: featureCount,
      moments: {
        training: moments,
        validation: validationProducts && loadCenteredMoments(workspace, validationProducts, center),
      },
    });
  }

  return {
    fullDataSolver: createPathSolver(foldMoments.length > 1 ? mergeCrossProducts(foldMoments) : foldMoments[0]),
    foldSolvers: shouldCrossValidate
      ? Array.from(splitFoldMoments(foldMoments, isTimeOrdered), ({ training, validation }) =>
          createPathSolver(training, validation),
        )
      : [],
  };
}
