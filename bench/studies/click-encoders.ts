// Encoders on a real Avazu sample, with every tenth row in the test set.
// node bench/studies/click-encoders.ts avazu.csv
import {
  fitGbdtClassifier,
  fitRandomForestClassifier,
  fitRidge,
  fitSgdClassifier,
  hashEncoder,
  logLoss,
  oneHotEncoder,
  pipeline,
  rateLevelEncoder,
  readCsv,
  rocAuc,
  targetEncoder,
} from "shrinkfit";

const clicks = (await readCsv(process.argv[2])).drop(["id"]);
const [train, test] = [false, true].map((isTest) => clicks.filter((_, row) => (row % 10 === 9) === isTest));
// Encoders that make indicators also take the numeric columns, which are codes.
const columns = clicks.names.filter((name) => name !== "click");
const fitLogisticRidge = (x, y, options) =>
  fitRidge(x, y, { ...options, family: "binomial", standardize: false, folds: 3 });
const estimators = {
  "targetEncoder, forest": pipeline([targetEncoder()], fitRandomForestClassifier),
  "targetEncoder, boosting": pipeline([targetEncoder()], fitGbdtClassifier),
  "rateLevelEncoder, boosting": pipeline([rateLevelEncoder()], fitGbdtClassifier),
  "hashEncoder, SGD": pipeline([hashEncoder({ columns })], fitSgdClassifier),
  "oneHotEncoder, logistic ridge": pipeline([oneHotEncoder({ columns })], fitLogisticRidge),
  "No step, boosting": fitGbdtClassifier,
};

console.log("| Pipeline | Log loss | AUC |\n| --- | --- | --- |");
for (const [name, fit] of Object.entries(estimators)) {
  const probabilities = fit(train, "click").predictProbability(test);
  const scores = [logLoss, rocAuc].map((metric) => metric(test.numbers("click"), probabilities).toFixed(4));
  console.log(`| ${name} | ${scores.join(" | ")} |`);
}
