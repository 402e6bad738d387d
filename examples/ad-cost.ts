// What drives the cost of a thousand impressions (CPM)? A study of collinear ad metrics, from cleaning to a comparison
// of seven models; then the identities that make their fit meaningless, and an HTML report on audiences and campaigns.
// Run it as: node examples/ad-cost.ts [an Ads Manager export.csv] [--report ad-cost-report.html]
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import {
  bestSubsets,
  boxCox,
  boxCoxTransform,
  chooseTransforms,
  compareModels,
  conditionNumber,
  type Estimator,
  eliminateByVif,
  findIdentities,
  fitAdaptiveLasso,
  fitElasticNet,
  fitLasso,
  fitLinearRegression,
  fitPcr,
  fitRidge,
  type Input,
  influence,
  regressionTable,
  type Table,
  transformTarget,
  vif,
} from "shrinkfit";
import { toHtml } from "shrinkfit/plot";
import { loadAdCosts } from "./support/ad-costs.ts";
import { createAdReport, REPORT_COLUMNS } from "./support/ad-report.ts";

const MIN_ROWS = 30;

function printSection(title: string, ...results: unknown[]): void {
  console.log(`\n== ${title}\n\n${results.join("\n\n")}`);
}

const { values: flags, positionals } = parseArgs({
  options: { report: { type: "string", default: "ad-cost-report.html" } },
  allowPositionals: true,
});
const { ads, segmentedAds, source } = await loadAdCosts(positionals[0]);
printSection("Clean", source);
if (ads.rows < MIN_ROWS) {
  console.error(`The study needs at least ${MIN_ROWS} usable rows. Export with a breakdown, such as by age or by day.`);
  process.exit(1);
}
const metrics = ads.drop(["CPM"]);
const cpm = ads.numbers("CPM");

const baselineModel = fitLinearRegression(metrics, cpm);
printSection(
  "Fit (its R² comes from the definition of CPM; see the identities below)",
  baselineModel,
  vif(metrics),
  `Condition number ${conditionNumber(metrics).toFixed(2)}`,
  boxCox(metrics, cpm),
);

// Logarithms and negative powers need values above 0.
const x = metrics.names
  .filter((name) => metrics.numbers(name).includes(0))
  .reduce(
    (table, name) =>
      table.drop([name]).withColumn(
        `1 + ${name}`,
        metrics.numbers(name).map((value) => 1 + value),
      ),
    metrics,
  );

/** Runs every preprocessing step that depends on `y`: the transforms, and the removal of influential rows. */
function preprocessData(features: Table, y: Float64Array) {
  const transforms = chooseTransforms(features, y);
  const labels = Object.fromEntries(
    transforms.columns.map(({ name, best }) => [
      name,
      best.replace("x", () => (best.startsWith("x^") ? `(${name})` : name)),
    ]),
  );
  const applyTransforms = (input: Input): Table => transforms.transform(input).rename(labels);
  const transformedX = applyTransforms(features);
  const boxCoxResult = boxCox(transformedX, y);
  const target = boxCoxTransform(y, boxCoxResult.lambda);
  const model = fitLinearRegression(transformedX, target);
  const diagnostics = influence(model, transformedX, target);
  const influentialRows = new Set(diagnostics.influential);
  const isRetained = (_: unknown, row: number): boolean => !influentialRows.has(row);
  return {
    transforms,
    transform: applyTransforms,
    boxCoxResult,
    model,
    diagnostics,
    x: transformedX.filter(isRetained),
    y: y.filter(isRetained),
    target: target.filter(isRetained),
  };
}

const preprocessedData = preprocessData(x, cpm);
printSection("Transform the covariates, then CPM", preprocessedData.transforms, preprocessedData.boxCoxResult);
printSection("Remove influential rows", preprocessedData.diagnostics);

const elimination = eliminateByVif(preprocessedData.x);
const conditionNumbers = [preprocessedData.x, preprocessedData.x.select(elimination.kept)].map((table) =>
  conditionNumber(table).toFixed(2),
);
printSection(
  "Collinearity",
  elimination,
  `The condition number falls from ${conditionNumbers[0]} to ${conditionNumbers[1]}.`,
);

const alphas = Array.from({ length: 101 }, (_, index) => index / 100);
const estimators: Record<string, Estimator> = {
  "VIF-reduced": (features, y) =>
    fitLinearRegression((features as Table).select(eliminateByVif(features).kept), y as Float64Array),
  "Best subset": (features, y) => bestSubsets(features, y as Float64Array),
  Ridge: fitRidge,
  Lasso: fitLasso,
  "Elastic net": (features, y) => fitElasticNet(features, y, { alpha: alphas }),
  "Adaptive lasso": (features, y) => fitAdaptiveLasso(features, y, { gamma: [0.5, 1, 2] }),
  PCR: (features, y) => fitPcr(features, y as Float64Array),
};

printSection(
  "Least squares, side by side (the last three are of transformed CPM)",
  regressionTable({
    "As exported": baselineModel,
    Transformed: preprocessedData.model,
    "No influential rows": fitLinearRegression(preprocessedData.x, preprocessedData.target),
    "VIF-reduced": fitLinearRegression(preprocessedData.x.select(elimination.kept), preprocessedData.target),
  }),
);
for (const [name, estimator] of Object.entries(estimators))
  printSection(`${name}, on the prepared rows`, estimator(preprocessedData.x, preprocessedData.target));

/** Wraps preprocessing in the estimator, so that validation rows neither leak into any choice nor are removed. */
function withPreprocessing(estimator: Estimator): Estimator {
  return (features, y) => {
    const fold = preprocessData(features as Table, y as Float64Array);
    const model = transformTarget({ lambda: fold.boxCoxResult.lambda }, estimator)(fold.x, fold.y);
    return {
      featureNames: model.featureNames,
      warnings: model.warnings,
      predict: (validationX) => model.predict(fold.transform(validationX)),
      toJSON: () => ({ kind: "adCostStudy", version: 1, transforms: fold.transforms.columns, model: model.toJSON() }),
    };
  };
}

const pipelines = Object.fromEntries(
  Object.entries(estimators).map(([name, estimator]) => [name, withPreprocessing(estimator)]),
);
printSection(
  "Held-out error in CPM, with every choice made inside the folds",
  compareModels(pipelines, x, cpm, { folds: 10, metric: ["rootMeanSquaredError", "meanAbsoluteError"] }),
);

const identities = findIdentities(ads);
const definingColumns = identities.flatMap(({ columns }) => (columns.includes("CPM") ? columns : []));
const otherMetrics = metrics.select(metrics.names.filter((name) => !definingColumns.includes(name)));
printSection(
  "These fits do not explain CPM",
  identities,
  `R² is ${baselineModel.rSquared.toFixed(3)} with the columns that define CPM, and ` +
    `${fitLinearRegression(otherMetrics, cpm).rSquared.toFixed(3)} without them.`,
);

const missingColumns = REPORT_COLUMNS.filter((name) => !segmentedAds.names.includes(name));
if (missingColumns.length > 0) {
  printSection("No report", `The export lacks these columns: ${missingColumns.join(", ")}.`);
} else {
  const title = "What drives ad cost and click rate?";
  writeFileSync(flags.report, await toHtml(createAdReport(segmentedAds, source), { title }));
  printSection("Report", `Wrote ${flags.report}`);
}
