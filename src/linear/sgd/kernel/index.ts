export { averageReplicas, scoreRows, setLearningRates, trainSegment } from "./learner";
export { sumLosses } from "./losses";
export { packDenseRows, packSparseRows } from "./pack";
