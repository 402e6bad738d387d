import { describe, expect, it } from "vitest";
import { elasticNetPath, fitElasticNet, Matrix, SparseMatrix } from "../../src/index.ts";
import { expectClose } from "../support/assertions.ts";
import reference from "./fixtures/glmnet.json";
import { computeObjective, getTerms } from "./reference-objective.ts";

for (const expected of reference.cases) {
  const { shape, family, lambdas } = expected;
  const dataset = reference.data[shape];
  const y = dataset[family];
  const options = { ...expected.options, family };
  for (const name of ["weights", "offset"]) if (options[name]) options[name] = dataset[name];

  describe(`${shape} ${family} with ${JSON.stringify(expected.options)}`, () => {
    const inputFormats = { dense: dataset.x, sparse: SparseMatrix.fromDense(Matrix.fromRows(dataset.x)) };

    it.each(Object.entries(inputFormats))("matches glmnet's path and cross-validation, %s", (_format, x) => {
      const strictOptions = { ...options, lambda: lambdas, tolerance: 1e-10 };
      const path = elasticNetPath(x, y, strictOptions);
      for (const [index, terms] of expected.terms.entries()) expectClose(getTerms(path.model(index)), terms, 1e-6);
      expectClose(path.devianceExplained, expected.devianceExplained, 1e-6);
      expectClose(
        [elasticNetPath(x, y, { ...options, onProgress: () => false }).lambdas[0]],
        [expected.largestLambda],
        1e-6,
      );
      const { cv } = fitElasticNet(x, y, { ...strictOptions, folds: dataset.folds });
      expectClose(cv.mean, expected.mean, 1e-6);
      expectClose(cv.standardError, expected.standardError, 1e-6);
      expect([cv.lambdaMin, cv.lambda1se]).toEqual([expected.lambdaMin, expected.lambda1se]);
    });

    it.runIf(family === "gaussian")("reaches an objective no larger than glmnet's at the default tolerance", () => {
      const path = elasticNetPath(dataset.x, y, { ...options, lambda: lambdas });
      for (const [index, lambda] of lambdas.entries()) {
        const glmnetObjective = computeObjective(dataset.x, y, expected.defaultTerms[index], lambda, options);
        expect(computeObjective(dataset.x, y, getTerms(path.model(index)), lambda, options)).toBeLessThanOrEqual(
          glmnetObjective * (1 + 1e-11),
        );
      }
    });
  });
}
