// Compiled strictly against the installed declarations, as ESM and as CommonJS, with no other package's types.
import {
  crossValidate,
  type Estimator,
  fitAsync,
  fitElasticNet,
  fitGbdtClassifier,
  fitLasso,
  fitLinearRegression,
  gridSearch,
  imputer,
  loadModel,
  pipeline,
  readCsv,
  type SavedModel,
  ShrinkfitError,
  saveModel,
  standardScaler,
} from "shrinkfit";
import { Matrix } from "shrinkfit/linalg";
import { rocAuc } from "shrinkfit/metrics";
import { plotCrossValidation, toSvg } from "shrinkfit/plot";

interface Ad {
  reach: number;
  placement: string;
}

export async function runStudy(ads: Ad[], labels: ("click" | "none")[]): Promise<unknown[]> {
  const table = await readCsv("ads.csv");
  const model = fitElasticNet(table, "cpm", { alpha: [0.5, 1] });
  const means: Float64Array = model.predict(ads);
  const slope: number | undefined = fitLinearRegression(Matrix.fromRows([[1], [2]]), [1, 2]).terms[1]?.estimate;

  const classifier = fitGbdtClassifier(ads, labels);
  const predicted: ("click" | "none")[] = classifier.predict(ads);
  const auc: number = rocAuc(labels, classifier.predictProbability(ads));
  const binomial: Float64Array = fitLasso(ads, labels, { family: "binomial" }).predictProbability(ads);

  const estimator: Estimator = (x, y, fitParameters) => fitLasso(x, y, { ...fitParameters, lambda: 0.1 });
  const scores = crossValidate(pipeline([standardScaler()], estimator), table, "cpm");
  const regressionScores = crossValidate(fitLinearRegression, table, "cpm");

  // @ts-expect-error The option is alpha.
  fitElasticNet(table, "cpm", { l1_ratio: 0.5 });
  // @ts-expect-error A regression gives no probabilities.
  model.predictProbability(ads);

  const svg: string = await toSvg(plotCrossValidation(model));
  return [
    means,
    slope,
    predicted,
    auc,
    binomial,
    scores,
    regressionScores,
    svg,
    loadModel(JSON.stringify(model)).predict(ads),
  ];
}

export const getErrorCode = (error: unknown): string | undefined =>
  error instanceof ShrinkfitError ? error.code : undefined;

export async function inferTypes(ads: Ad[]): Promise<unknown[]> {
  const table = await readCsv("ads.csv");
  const classifier = fitGbdtClassifier(table, "click");
  // @ts-expect-error A column name says nothing about the type of its labels.
  const names: readonly string[] = classifier.classes;
  const codes: readonly number[] = fitGbdtClassifier(ads, new Float64Array(2)).classes;
  const flags: readonly boolean[] = fitGbdtClassifier(ads, [true, null]).classes;
  const columnFit = fitLinearRegression(table, table.column("cpm"), { groups: table.column("campaign") });
  const labels = table.column("placement") as string[];
  // @ts-expect-error Least squares takes no text as y.
  fitLinearRegression(table, labels);

  const { terms } = pipeline([imputer()], fitLinearRegression)(table, "cpm", { robust: true }).model;
  const fitScaledLasso = pipeline([standardScaler()], fitLasso);
  const means: Float64Array = fitScaledLasso(table, "cpm").predict(ads);
  const binomialPipeline = fitScaledLasso(table, "click", { family: "binomial" });
  const search = gridSearch(fitLasso, { family: ["binomial"], lambda: [1, 2] }, table, "click");
  const pipelineSearch = gridSearch(fitScaledLasso, { lambda: [1, 2] }, table, "cpm");
  const searchMeans: Float64Array = pipelineSearch.model.predict(ads);

  const signal = AbortSignal.timeout(1000);
  const asyncClassifier = await fitAsync(fitGbdtClassifier, table, "click", { rounds: 10, signal });
  const asyncMeans: Float64Array = (await fitAsync(fitLasso, table, "cpm", { signal })).predict(ads);
  const asyncBinomial = await fitAsync(fitLasso, table, "click", { family: "binomial" });
  const asyncTerms = (await fitAsync(fitLinearRegression, table, "cpm")).terms;
  const asyncSearch = await fitAsync(gridSearch, fitGbdtClassifier, { rounds: [1, 2] }, table, "click", { signal });
  // @ts-expect-error The option is rounds.
  await fitAsync(fitGbdtClassifier, table, "click", { round: 10 });

  const loadCap = (saved: SavedModel & { limit: number }) => saved.limit;
  return [
    classifier.predictProbability(ads, 1),
    fitGbdtClassifier(table, table.column("click")).predictProbability(ads, "yes"),
    binomialPipeline.predictProbability(ads),
    search.model.predictProbability(ads),
    asyncClassifier.predictProbability(ads),
    asyncBinomial.predictProbability(ads),
    crossValidate(fitScaledLasso, table, "cpm"),
    loadModel(saveModel(classifier), { loaders: { cap: loadCap } }),
    [names, codes, flags, columnFit, terms, means, searchMeans, asyncMeans, asyncTerms, asyncSearch.best],
  ];
}
