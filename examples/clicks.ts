// A click-prediction study: explore, split, preprocess, fit four model types, and score each on a test set.
//
//   node examples/clicks.ts [file.csv] [--rows 100000] [--trees 30] [--rounds 100] [--charts clicks.html]
//
// The file has the columns of the Avazu click log. Without one, --rows impressions are simulated.
// --rounds fixes the number of boosting rounds, which early stopping otherwise selects.
import { writeFile } from "node:fs/promises";
import { Readable } from "node:stream";
import { parseArgs } from "node:util";
import {
  accuracy,
  type Classifier,
  confusionMatrix,
  describe,
  dropCorrelated,
  fitGbdtClassifier,
  fitLogisticRegression,
  fitRandomForestClassifier,
  fitSgdClassifier,
  type Input,
  logLoss,
  minMaxScaler,
  oneHotEncoder,
  precision,
  rateBy,
  rateLevelEncoder,
  readCsv,
  recall,
  rocAuc,
  type Step,
  timeParts,
  trainTestSplit,
  valueCounts,
} from "shrinkfit";
import { plotLearningCurve, plotRateBy, plotRoc, toHtml } from "shrinkfit/plot";
import { simulateClicks } from "./support/simulate-clicks.ts";

const stringOption = { type: "string" } as const;
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rows: { ...stringOption, default: "100000" },
    trees: { ...stringOption, default: "30" },
    rounds: stringOption,
    charts: stringOption,
  },
});
const [path] = positionals;
const roundCount = flags.rounds === undefined ? undefined : Number(flags.rounds);

// Excludes `id`, which is not predictive.
const CATEGORICAL_COLUMNS = (
  "C1 banner_pos site_id site_domain site_category app_id app_domain app_category device_id device_ip " +
  "device_model device_type device_conn_type C14 C15 C16 C17 C18 C19 C20 C21"
).split(" ");
const MAX_ONE_HOT_LEVELS = 50;

const secondsByStage: Record<string, number> = {};
let stageStartTime = performance.now();
function recordStageTime(stage: string): void {
  secondsByStage[stage] = Math.round((performance.now() - stageStartTime) / 100) / 10;
  stageStartTime = performance.now();
}

if (!path) console.log(`No file was given, so these are ${flags.rows} simulated impressions, not real ones.\n`);
const source = path ?? Readable.from(simulateClicks(Number(flags.rows)));
const clicks = await readCsv(source, { columns: ["click", "hour", ...CATEGORICAL_COLUMNS] });
recordStageTime("read");

console.log(describe(clicks), "\n");
console.log(valueCounts(clicks, "click"), "\n");
console.log(rateBy(clicks, "site_category", "click", { top: 5 }), "\n");
const highCardinalityColumns = CATEGORICAL_COLUMNS.filter(
  (name) => valueCounts(clicks, name, { top: MAX_ONE_HOT_LEVELS }).at(-1)?.isOther,
);
const lowCardinalityColumns = CATEGORICAL_COLUMNS.filter((name) => !highCardinalityColumns.includes(name));
console.log(
  `Rate levels for ${highCardinalityColumns.join(", ")}.\nOne-hot columns for ${lowCardinalityColumns.join(", ")}.\n`,
);
recordStageTime("explore");

// Split off the validation rows before fitting any step, so that their labels do not leak into the encodings.
const { train, test } = trainTestSplit(clicks, "click", { testFraction: 0.1 });
const { train: trainingSubset, test: validation } = trainTestSplit(train, "click", { testFraction: 0.1 });
const [y, validationY, testY] = [trainingSubset, validation, test].map((table) => table.numbers("click"));
recordStageTime("split");

// For one model, pipeline(steps, estimator) does this. Here four models share the preprocessed rows.
const steps: Step[] = [
  timeParts({ columns: ["hour"] }),
  rateLevelEncoder({ columns: highCardinalityColumns }),
  oneHotEncoder({ columns: lowCardinalityColumns }),
  minMaxScaler(),
  dropCorrelated(),
];
let [x, validationX, testX]: Input[] = [trainingSubset.drop(["click"]), validation, test];
for (const step of steps) {
  const { transformed: transformedX, fitted: fittedStep } = step.fitTransform(x, y);
  [x, validationX, testX] = [transformedX, fittedStep.transform(validationX), fittedStep.transform(testX)];
  if (step === steps.at(-1)) console.log(fittedStep, "\n");
}
recordStageTime("prepare");

const probabilities: Record<string, Float64Array> = {};
const scores: Record<string, Record<string, number>> = {};
function evaluateModel(name: string, model: Classifier, features: Input): void {
  const probability = model.predictProbability(features);
  const predictedLabels = probability.map((value) => Number(value > 0.5));
  console.log(`${name}: ${confusionMatrix(testY, predictedLabels)}\n`);
  const metricValues = {
    accuracy: accuracy(testY, predictedLabels),
    // Precision is undefined for a model that predicts no click at all.
    precision: predictedLabels.includes(1) ? precision(testY, predictedLabels) : Number.NaN,
    recall: recall(testY, predictedLabels),
    AUC: rocAuc(testY, probability),
    "log loss": logLoss(testY, probability),
  };
  scores[name] = Object.fromEntries(
    Object.entries(metricValues).map(([metric, value]) => [metric, Number(value.toFixed(4))]),
  );
  probabilities[name] = probability;
  recordStageTime(name);
}

const forestOptions = { trees: Number(flags.trees), maxDepth: 12, minLeafRows: 20 };
evaluateModel("random forest", fitRandomForestClassifier(x, y, forestOptions), testX);
// A small ridge penalty, because the one-hot columns sum to 1 and rare levels may have no clicks.
evaluateModel("logistic regression", fitLogisticRegression(x, y, { lambda: 1 / y.length }), testX);
evaluateModel("SGD", fitSgdClassifier(x, y, { epochs: 5 }), testX);
const boostedModel = fitGbdtClassifier(x, y, { rounds: roundCount, validation: { x: validationX, y: validationY } });
evaluateModel("boosting", boostedModel, testX);

// Without preprocessing: boosting supports categorical splits on text columns.
evaluateModel("boosting on the raw table", fitGbdtClassifier(train, "click", { rounds: roundCount }), test);

const { trainingLoss = [], validationLoss = [] } = boostedModel.history;
const stride = Math.ceil(validationLoss.length / 10);
console.log(`Boosting's validation curve; it kept ${boostedModel.rounds} rounds`);
for (let round = stride; round <= validationLoss.length; round += stride) {
  console.log(
    `  round ${round}: training ${trainingLoss[round - 1].toFixed(4)}, validation ${validationLoss[round - 1].toFixed(4)}`,
  );
}
console.log(`\nScores on ${test.rows} held-out rows, with labels at a threshold of 0.5`);
console.table(scores);
console.log("Seconds:", secondsByStage);
console.log(`Peak memory: ${Math.round((process.resourceUsage().maxRSS * 1024) / 1e6)} MB`);

if (flags.charts) {
  const charts = [
    plotRateBy(clicks, "site_category", "click"),
    plotLearningCurve(boostedModel),
    plotRoc(testY, probabilities),
  ];
  await writeFile(flags.charts, await toHtml(charts));
  console.log(`Wrote ${flags.charts}`);
}
