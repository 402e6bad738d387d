import { describe, expect, it } from "vitest";
import { accuracy, fitSgdClassifier, loadSgdClassifier, logLoss, Matrix, SparseMatrix } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { datasetReaders } from "../../support/classification-datasets.ts";
import { createGenerator } from "../../support/random.ts";
import { hasRealData } from "../../support/real-data.ts";
import scikitLearnLosses from "./fixtures/scikit-learn-losses.json" with { type: "json" };

const sigmoid = (score) => 1 / (1 + Math.exp(-score));
const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Three standardized columns, then three indicators; the third of each kind is noise. */
function generateDataset(rowCount, seed = 1) {
  const { uniform, normal } = createGenerator(seed);
  const denseColumns = [0, 1, 2].map(() => {
    const values = Array.from({ length: rowCount }, normal);
    const center = computeMean(values);
    const standardDeviation = Math.sqrt(computeMean(values.map((value) => (value - center) ** 2)));
    return values.map((value) => (value - center) / standardDeviation);
  });
  const x = denseColumns[0].map((_, row) => [
    ...denseColumns.map((values) => values[row]),
    ...[0, 1, 2].map(() => +(uniform() < 0.2)),
  ]);
  const trueProbabilities = x.map((row) => sigmoid(-1 + 1.5 * row[0] - row[1] + 2 * row[3] - 1.5 * row[4]));
  return { x, trueProbabilities, y: trueProbabilities.map((probability) => Number(uniform() < probability)) };
}

const gradientMagnitudeByLoss = {
  log: (margin) => sigmoid(-margin),
  hinge: (margin) => Number(margin < 1),
  modifiedHuber: (margin) => 2 * Math.min(2, Math.max(0, 1 - margin)),
};

describe("the optimum", () => {
  const { x, y } = generateDataset(2000);

  it.each([
    ["log", 0],
    ["log", 1],
    ["hinge", 0.5],
    ["modifiedHuber", 0.5],
  ])("is reached within the KKT tolerance with the %s loss and alpha %d", (loss, alpha) => {
    const lambda = 0.02;
    const weights = y.map((_, row) => (row % 2 ? 0.5 : 1.5));
    const { coefficients, intercept } = fitSgdClassifier(x, y, { loss, alpha, lambda, weights, epochs: 300 });
    const negativeScoreGradients = x.map((values, row) => {
      const score = values.reduce((sum, value, column) => sum + value * coefficients[column], intercept);
      const sign = 2 * y[row] - 1;
      return weights[row] * sign * gradientMagnitudeByLoss[loss](sign * score);
    });
    expect(Math.abs(computeMean(negativeScoreGradients))).toBeLessThan(0.003);
    for (const [column, coefficient] of coefficients.entries()) {
      const negativeGradient =
        computeMean(negativeScoreGradients.map((value, row) => value * x[row][column])) -
        lambda * (1 - alpha) * coefficient;
      const kktViolation = coefficient
        ? Math.abs(negativeGradient - lambda * alpha * Math.sign(coefficient))
        : Math.abs(negativeGradient) - lambda * alpha;
      expect(kktViolation).toBeLessThan(0.003);
    }
    if (alpha === 1) expect([coefficients[2], coefficients[5]]).toEqual([0, 0]);
  });

  it("has calibrated probabilities for three classes", () => {
    const { uniform, normal } = createGenerator(2);
    const rows = Array.from({ length: 6000 }, () => [normal(), normal()]);
    const classProbabilities = rows.map(([x0, x1]) => {
      const odds = [1, Math.exp(2 * x0), Math.exp(x1 - 1)];
      return odds.map((value) => value / (3 * computeMean(odds)));
    });
    const labels = classProbabilities.map(([probabilityA, probabilityB]) => {
      const uniformDraw = uniform();
      return uniformDraw < probabilityA ? "a" : uniformDraw < probabilityA + probabilityB ? "b" : "c";
    });
    const model = fitSgdClassifier(rows, labels);
    expect([model.coefficients.rows, model.coefficients.columns, model.intercepts.length]).toEqual([2, 3, 3]);
    expectClose(model.predictDistribution(rows).data, Matrix.fromRows(classProbabilities).data, 0.06);
  });
});

describe("defaults", () => {
  const testSet = generateDataset(5000, 9);
  const bayesLogLoss = logLoss(testSet.y, testSet.trueProbabilities);

  it.each(Object.keys(gradientMagnitudeByLoss))("give nearly the true probabilities with the %s loss", (loss) => {
    const { x, y } = generateDataset(4000);
    const model = fitSgdClassifier(x, y, { loss });
    expect(logLoss(testSet.y, model.predictProbability(testSet.x))).toBeLessThan(1.02 * bayesLogLoss);
    expect([model.converged, model.warnings]).toEqual([true, []]);
  });

  it("score at chance level on high-dimensional noise", () => {
    const { uniform, normal } = createGenerator(3);
    const drawFeatures = (rowCount) => Array.from({ length: rowCount }, () => Array.from({ length: 100 }, normal));
    const drawLabels = (rowCount) => Array.from({ length: rowCount }, () => uniform() < 0.5);
    expect(
      logLoss(
        drawLabels(1000),
        fitSgdClassifier(drawFeatures(200), drawLabels(200)).predictProbability(drawFeatures(1000)),
      ),
    ).toBeLessThan(0.72);
  });

  it("are robust to sorted labels, an outlier and a very large weight", () => {
    const { x, y } = generateDataset(4000);
    const sortedIndices = [...y.keys()].sort((leftIndex, rightIndex) => y[leftIndex] - y[rightIndex]);
    const rows = sortedIndices.map((row) => (row === 7 ? [...x[row].slice(0, 2), 1e9, ...x[row].slice(3)] : x[row]));
    const labels = sortedIndices.map((row) => y[row]);
    expect(logLoss(testSet.y, fitSgdClassifier(rows, labels).predictProbability(testSet.x))).toBeLessThan(
      1.02 * bayesLogLoss,
    );
    const weights = labels.map((_, row) => (row === 3 ? 1e12 : 1));
    expect(fitSgdClassifier(rows, labels, { weights }).coefficients.every(Number.isFinite)).toBe(true);
    expectShrinkfitError(() => fitSgdClassifier([[1e200], [-1e200]], [0, 1]), "NUMERICAL_FAILURE");
  });

  it("give the same model for a text column and its one-hot encoding", () => {
    const { x, y } = generateDataset(3000);
    const codes = x.map((row, index) => (row[3] ? 0 : 1 + (index % 4)));
    const textModel = fitSgdClassifier({ level: codes.map(String) }, y);
    const indicators = Matrix.fromRows(codes.map((code) => [0, 1, 2, 3, 4].map((level) => +(level === code))));
    expectClose(textModel.coefficients, fitSgdClassifier(SparseMatrix.fromDense(indicators), y).coefficients, 1e-12);
    expect(textModel.predictProbability({ level: ["new"] })[0]).toBeCloseTo(sigmoid(textModel.intercept), 14);
  });
});

describe("large batches", () => {
  it("are bitwise identical for any thread count, match sparse input, and fit label-sorted rows", () => {
    const { x, y, trueProbabilities } = generateDataset(40_000);
    const sortedIndices = [...y.keys()].sort((leftIndex, rightIndex) => y[leftIndex] - y[rightIndex]);
    const denseMatrix = Matrix.fromRows(sortedIndices.map((row) => x[row]));
    const labels = sortedIndices.map((row) => y[row]);
    const model = fitSgdClassifier(denseMatrix, labels, { epochs: 3, threads: 1 });
    expect(logLoss(y, model.predictProbability(x))).toBeLessThan(1.002 * logLoss(y, trueProbabilities));
    expect(fitSgdClassifier(denseMatrix, labels, { epochs: 3, threads: 3 }).coefficients).toEqual(model.coefficients);
    const sparseModel = fitSgdClassifier(SparseMatrix.fromDense(denseMatrix), labels, { epochs: 3, threads: 2 });
    expectClose(sparseModel.coefficients, model.coefficients, 1e-10);
  });
});

describe("epochs", () => {
  const { x, y } = generateDataset(400);
  function fitAndRecordLosses(options, stopEpoch = Infinity) {
    const losses = [];
    const model = fitSgdClassifier(x, y, { ...options, onProgress: ({ loss }) => losses.push(loss) < stopEpoch });
    return { model, losses };
  }

  it("equal the epochs option, unless onProgress returns false", () => {
    expect(fitAndRecordLosses({ epochs: 60 }).losses).toHaveLength(60);
    expect(fitAndRecordLosses({ epochs: 60 }, 3).model.coefficients).toEqual(
      fitAndRecordLosses({ epochs: 3 }).model.coefficients,
    );
    expectShrinkfitError(() => fitAndRecordLosses({ epochs: 3, patience: 2 }), "INVALID_OPTION", "patience");
  });

  it("stop early on validation loss, and return the best epoch", () => {
    const validation = generateDataset(300, 5);
    const { model, losses } = fitAndRecordLosses({ validation: { x: validation.x, y: validation.y }, patience: 2 });
    expect(losses[model.epochs - 1]).toBe(Math.min(...losses));
    expect(logLoss(validation.y, model.predictProbability(validation.x))).toBeCloseTo(Math.min(...losses), 12);
    expect(fitAndRecordLosses({ patience: 9 }).losses.length).toBeGreaterThanOrEqual(
      fitAndRecordLosses({ patience: 2 }).losses.length + 7,
    );
    expectShrinkfitError(() => fitAndRecordLosses({ validation: { x, y: y.with(4, null) } }), "MISSING_VALUE", {
      rowIndex: 4,
      mentions: "validation",
    });
  });
});

describe("class weights", () => {
  const { x, y } = generateDataset(1000);

  it("are equivalent to row weights", () => {
    const expected = fitSgdClassifier(x, y, { weights: y.map((label) => 1 + 3 * label), epochs: 3 });
    expectClose(
      fitSgdClassifier(x, y, { classWeights: { 1: 4 }, epochs: 3 }).coefficients,
      expected.coefficients,
      1e-12,
    );
    expectShrinkfitError(() => fitSgdClassifier(x, y, { classWeights: { yes: 4 } }), "INVALID_OPTION", '"yes"');
  });

  it("balance the classes", () => {
    const model = fitSgdClassifier(
      y.map(() => [1]),
      y,
      { classWeights: "balanced", epochs: 20 },
    );
    expect(model.predictProbability([[1]])[0]).toBeCloseTo(0.5, 1);
  });
});

describe("continueFrom", () => {
  const { x, y } = generateDataset(20_000);
  const testSet = generateDataset(5000, 9);

  it.each([
    [20, "log"],
    [2000, "log"],
    [50, "modifiedHuber"],
  ])("learns from batches of %d rows with the %s loss", (batchSize, loss) => {
    let model: ReturnType<typeof fitSgdClassifier>;
    for (let start = 0; start < x.length; start += batchSize) {
      const batch = SparseMatrix.fromDense(Matrix.fromRows(x.slice(start, start + batchSize)));
      model = fitSgdClassifier(batch, y.slice(start, start + batchSize), {
        continueFrom: model,
        loss,
        epochs: 1,
        classes: [0, 1],
      });
    }
    expect(model.rows).toBe(x.length);
    expect(logLoss(testSet.y, model.predictProbability(testSet.x))).toBeLessThan(
      1.01 * logLoss(testSet.y, testSet.trueProbabilities),
    );
  });

  it("does not modify the previous model, and continues bitwise identically from a saved one", () => {
    const firstModel = fitSgdClassifier(x.slice(0, 500), y.slice(0, 500), { loss: "hinge", classWeights: "balanced" });
    const savedJson = JSON.stringify(firstModel);
    const [continuedModel, continuedFromSavedModel] = [firstModel, loadSgdClassifier(savedJson)].map((continueFrom) =>
      fitSgdClassifier(x.slice(500, 900), y.slice(500, 900), { continueFrom }),
    );
    expect([JSON.stringify(firstModel), JSON.stringify(continuedFromSavedModel)]).toEqual([
      savedJson,
      JSON.stringify(continuedModel),
    ]);
    expect([continuedModel.loss, continuedModel.epochs]).toEqual(["hinge", 1]);
    expectShrinkfitError(
      () => fitSgdClassifier(x, y, { continueFrom: firstModel, loss: "log" }),
      "INVALID_OPTION",
      "hinge",
    );
    expectShrinkfitError(() => fitSgdClassifier([[1]], [1], { continueFrom: firstModel }), "UNKNOWN_COLUMN", {
      columnName: "x1",
    });
  });

  it("accepts new levels, reordered columns and single-class batches", () => {
    const createBatch = (site, kind, size) =>
      Array.from({ length: 200 }, (_, row) => ({ site, size: size * (row % 3), kind }));
    const options = { epochs: 1, classes: ["c", "b", "a"] };
    const firstModel = fitSgdClassifier([...createBatch("m", "a", 1), ...createBatch("n", "b", 1)], "kind", options);
    const reorderedRecords = createBatch("k", "c", 1).map(({ site, size, kind }) => ({ kind, size, site }));
    const model = fitSgdClassifier(reorderedRecords, "kind", { continueFrom: firstModel });
    expect(model.featureNames).toEqual(["site=m", "site=n", "site=k", "size"]);
    expect(model.predict(["m", "n", "k"].map((site) => ({ site, size: 1 })))).toEqual(["a", "b", "c"]);
    expectShrinkfitError(
      () => fitSgdClassifier(createBatch("m", "d", 1), "kind", { continueFrom: model }),
      "INVALID_INPUT",
      '"d"',
    );
  });
});

describe.runIf(hasRealData)("real data", () => {
  // The fixture is the output of bench/studies/sgd-accuracy.py: the test losses of LogisticRegressionCV, then SGDClassifier.
  it.each(["adult", "avazu", "rcv1"].map((name) => [name, scikitLearnLosses[name][0]]))(
    "is within 2% of cross-validated logistic regression on %s",
    { timeout: 30_000 },
    async (name, referenceLogLoss) => {
      const [trainingSet, testSet] = await datasetReaders[name]();
      const model = fitSgdClassifier(trainingSet.x, trainingSet.y);
      expect(logLoss(testSet.y, model.predictProbability(testSet.x))).toBeLessThan(1.02 * referenceLogLoss);
      expect([model.converged, model.warnings]).toEqual([true, []]);
    },
  );

  it("classifies agaricus without error", async () => {
    const [trainingSet, testSet] = await datasetReaders.agaricus();
    const model = fitSgdClassifier(trainingSet.x, trainingSet.y);
    expect([accuracy(testSet.y, model.predict(testSet.x)), model.converged, model.warnings]).toEqual([1, true, []]);
  });
});
