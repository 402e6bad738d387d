// Reference implementations of the objective and its KKT conditions, directly from their definitions.

const computeSum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function prepareProblem(x: number[][], y: number[], options) {
  const { family = "gaussian", intercept = true, standardize = true, alpha = options.penalty ? 1 : 0.5 } = options;
  const rawWeights: number[] = options.weights ?? y.map(() => 1);
  const totalWeight = computeSum(rawWeights);
  const weights = rawWeights.map((weight) => weight / totalWeight);
  const computeMean = (values: number[]) => computeSum(values.map((value, row) => weights[row] * value));
  const computeStandardDeviation = (values: number[], center = computeMean(values)) =>
    Math.sqrt(computeMean(values.map((value) => (value - center) ** 2)));
  const columns = x[0].map((_, column) => x.map((row) => row[column]));
  const factors: number[] = options.penaltyFactor ?? columns.map(() => 1);
  const yMinusOffset = y.map((value, row) => value - (options.offset?.[row] ?? 0));
  return {
    family,
    alpha,
    computeMean,
    columns,
    intercept,
    scales: columns.map((values) => (standardize ? computeStandardDeviation(values) : 1)),
    factors: factors.map((factor) => (factor * factors.length) / computeSum(factors)),
    ridgeScale: ["gaussian", "huber"].includes(family)
      ? 1 / Math.min(options.delta ?? Infinity, computeStandardDeviation(yMinusOffset, intercept ? undefined : 0))
      : 1,
  };
}

/** Each class's intercept followed by its coefficients. */
export function getTerms(model): number[] {
  if (!model.intercepts) return [model.intercept, ...model.coefficients];
  return model.classes.flatMap((_, output) => [model.intercepts[output], ...model.coefficients.column(output)]);
}

function computeScores(x: number[][], terms: number[], offset?: number[]): number[][] {
  const termCount = x[0].length + 1;
  return x.map((row, index) =>
    Array.from(
      { length: terms.length / termCount },
      (_, output) =>
        (offset?.[index] ?? 0) +
        computeSum([1, ...row].map((value, termIndex) => value * terms[output * termCount + termIndex])),
    ),
  );
}

/** The Gaussian objective. */
export function computeObjective(x: number[][], y: number[], terms: number[], lambda: number, options): number {
  const { computeMean, scales, factors, alpha, ridgeScale } = prepareProblem(x, y, options);
  const loss = computeMean(computeScores(x, terms, options.offset).map(([score], row) => (y[row] - score) ** 2 / 2));
  const magnitudes = scales.map((scale, column) => Math.abs(scale * terms[column + 1]));
  return (
    loss +
    lambda *
      computeSum(
        magnitudes.map(
          (magnitude, column) =>
            factors[column] * (alpha * magnitude + ((1 - alpha) * ridgeScale * magnitude * magnitude) / 2),
        ),
      )
  );
}

/** Martingale residuals with Breslow's ties. */
function computeBreslowResiduals(x: number[][], times: number[], model, { event, weights = times.map(() => 1) }) {
  const scores = computeScores(x, getTerms(model)).flat();
  const residuals = event.map((value: number) => [value]);
  for (const time of new Set(times)) {
    const riskSet = [...times.keys()].filter((row) => times[row] >= time);
    const maxScore = Math.max(...riskSet.map((row) => scores[row]));
    const hazard =
      computeSum(riskSet.map((row) => (times[row] === time ? weights[row] * event[row] : 0))) /
      computeSum(riskSet.map((row) => weights[row] * Math.exp(scores[row] - maxScore)));
    for (const row of riskSet) residuals[row][0] -= hazard * Math.exp(scores[row] - maxScore);
  }
  return residuals;
}

/** Each row's negative loss derivative with respect to each output's score. */
function computeResiduals(x: number[][], y: number[], model, options): number[][] {
  const { family, power, delta } = model;
  if (family === "cox") return computeBreslowResiduals(x, y, model, options);
  return computeScores(x, getTerms(model), options.offset).map((scores, row) => {
    if (family === "multinomial")
      return scores.map(
        (score, output) =>
          Number(y[row] === output) - 1 / computeSum(scores.map((otherScore) => Math.exp(otherScore - score))),
      );
    const [score] = scores;
    if (family === "huber") return [Math.max(-delta, Math.min(delta, y[row] - score))];
    if (family === "tweedie") return [(y[row] - Math.exp(score)) * Math.exp((1 - power) * score)];
    if (family === "gamma") return [y[row] * Math.exp(-score) - 1];
    return [
      y[row] - (family === "gaussian" ? score : family === "poisson" ? Math.exp(score) : 1 / (1 + Math.exp(-score))),
    ];
  });
}

/** The derivative of the lasso, MCP or SCAD penalty of weight `l1`, at a `magnitude` scaled by the loss's curvature. */
function computePenaltySlope({ penalty, gamma }, l1: number, magnitude: number): number {
  if (penalty === "mcp") return Math.max(0, l1 - magnitude / gamma);
  return penalty === "scad" && magnitude > l1 ? Math.max(0, (gamma * l1 - magnitude) / (gamma - 1)) : l1;
}

/** The largest KKT violation, as a fraction of lambda. */
export function computeKktViolation(x: number[][], y: number[], model, options): number {
  const problem = prepareProblem(x, y, { ...options, delta: model.delta });
  const { family, computeMean, columns, scales, factors, alpha, ridgeScale, intercept } = problem;
  const { lowerBounds = -Infinity, upperBounds = Infinity } = options;
  const terms = getTerms(model);
  const residuals = computeResiduals(x, y, model, options);
  const curvature = { binomial: 0.25, multinomial: 0.25, poisson: computeMean(y) }[family] ?? 1;
  let maxViolation = 0;
  for (const output of residuals[0].keys()) {
    const outputResiduals = residuals.map((row) => row[output]);
    if (intercept) maxViolation = Math.max(maxViolation, Math.abs(computeMean(outputResiduals)));
    for (const [column, values] of columns.entries()) {
      if (scales[column] === 0) continue;
      const coefficient = terms[output * (columns.length + 1) + column + 1];
      const center = intercept ? computeMean(values) : 0;
      const penaltyWeight = model.lambda * factors[column];
      const negativeGradient =
        computeMean(values.map((value, row) => (value - center) * outputResiduals[row])) / scales[column];
      const smoothGradient = negativeGradient - penaltyWeight * (1 - alpha) * ridgeScale * coefficient * scales[column];
      const slope = computePenaltySlope(
        model,
        penaltyWeight * alpha,
        curvature * Math.abs(coefficient) * scales[column],
      );
      const increaseViolation = coefficient < upperBounds ? smoothGradient - slope * (coefficient >= 0 ? 1 : -1) : 0;
      const decreaseViolation = coefficient > lowerBounds ? -smoothGradient - slope * (coefficient <= 0 ? 1 : -1) : 0;
      maxViolation = Math.max(maxViolation, increaseViolation, decreaseViolation);
    }
  }
  return maxViolation / model.lambda;
}

/** {@link computeKktViolation} for a group lasso, in a Gram–Schmidt basis of each group's columns. */
export function computeGroupKktViolation(x: number[][], y: number[], model, options): number {
  const { computeMean, columns, scales, alpha, ridgeScale, intercept } = prepareProblem(x, y, options);
  const computeProduct = (first: number[], second: number[]) =>
    computeMean(first.map((value, row) => value * second[row]));
  const terms = getTerms(model);
  const residuals = computeResiduals(x, y, model, options);
  const residualsByOutput = residuals[0].map((_, output) => residuals.map((row) => row[output]));
  const violations = intercept ? residualsByOutput.map((values) => Math.abs(computeMean(values))) : [];
  const includedColumns = [...columns.keys()].filter((column) => scales[column] > 0);
  for (const members of Map.groupBy(includedColumns, (column) => options.featureGroups[column]).values()) {
    const basis: number[][] = [];
    for (const column of members) {
      const center = intercept ? computeMean(columns[column]) : 0;
      let values = columns[column].map((value) => (value - center) / scales[column]);
      for (const vector of [...basis, ...basis]) {
        const projection = computeProduct(values, vector);
        values = values.map((value, row) => value - projection * vector[row]);
      }
      const norm = Math.sqrt(computeProduct(values, values));
      if (norm > 1e-8) basis.push(values.map((value) => value / norm));
    }
    const gradient = residualsByOutput.flatMap((values) => basis.map((vector) => computeProduct(vector, values)));
    const coefficients = residualsByOutput.flatMap((_, output) => {
      const getCoefficient = (column: number) => terms[output * (columns.length + 1) + column + 1];
      const scores = x.map((row) => computeSum(members.map((column) => row[column] * getCoefficient(column))));
      return basis.map((vector) => computeProduct(vector, scores));
    });
    const weight = model.lambda * Math.sqrt(basis.length);
    const norm = Math.hypot(...coefficients);
    const factor = weight * (alpha / norm + (1 - alpha) * ridgeScale);
    violations.push(
      norm === 0
        ? Math.hypot(...gradient) - weight * alpha
        : Math.hypot(...gradient.map((value, index) => value - factor * coefficients[index])),
    );
  }
  return Math.max(0, ...violations) / model.lambda;
}
