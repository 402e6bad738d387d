import { expect, it } from "vitest";
import {
  fitGbdtClassifier,
  fitGbdtRegressor,
  fitRandomForestClassifier,
  fitRandomForestRegressor,
  fitSgdClassifier,
  logLoss,
} from "../../src/index.ts";
import { expectClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

const { uniform, normal } = createGenerator(3);
const a = Array.from({ length: 4000 }, uniform);
const probabilities = a.map((value) => 1 / (1 + Math.exp(4 - 8 * value)));
const labels = probabilities.map((probability) => Number(uniform() < probability));
const trainingRows = { a: a.slice(0, 2000) };
const maxWeightRowIndex = a.findIndex((value, row) => value > 0.8 && labels[row] === 1);
const weights = trainingRows.a.map((_, row) => (row === maxWeightRowIndex ? 1e9 : 1));

it.each([fitGbdtRegressor, fitRandomForestRegressor].map((fit) => [fit.name, fit]))(
  "%s fits the other rows beside one weight of 1e9",
  (_, fit) => {
    const y = trainingRows.a.map((value) => value + 0.02 * normal());
    expectClose(fit(trainingRows, y, { weights }).predict({ a: [0.1, 0.5] }), [0.1, 0.5], 0.05);
  },
);

it.each([fitGbdtClassifier, fitRandomForestClassifier, fitSgdClassifier].map((fit) => [fit.name, fit]))(
  "%s stays near the true probabilities' log loss beside one weight of 1e9",
  (_, fit) => {
    const model = fit(trainingRows, labels.slice(0, 2000), { weights });
    const testLabels = labels.slice(2000);
    const loss = logLoss(testLabels, model.predictProbability({ a: a.slice(2000) }));
    expect(loss / logLoss(testLabels, probabilities.slice(2000))).toBeLessThan(1.2);
  },
);
