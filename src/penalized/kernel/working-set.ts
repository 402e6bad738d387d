// The working set: adding columns to it, and the KKT check of the screened-out columns.
import { COLUMNS_PER_TASK, computeColumnDot } from "./columns";
import { getCoordinate } from "./coordinate";
import { computeScreenedNorm } from "./group-penalty";
import { getEntryThreshold, setPenaltyWeights } from "./penalty";
import { computeQuantizedDot, quantizeResiduals } from "./quantized-screening";
import { sumRows } from "./row-pass";
import { SolverState } from "./solver-state";
import { countTasks, runTasks } from "./tasks";

/** Sets lambda, and with it the working set's penalties. */
export function setLambda(state: SolverState, lambda: f64): void {
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  penalty.lambda = lambda;
  for (let index = 0; index < workingSet.size; index++)
    setPenaltyWeights(penalty, getCoordinate(workingSet.coordinates, index));
}

/** Adds a coefficient, at 0, to the working set. */
export function addToWorkingSet(state: SolverState, output: i32, column: i32): void {
  const scaling = state.scaling;
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  const flatIndex = output * state.problem.columnCount + column;
  const coordinate = getCoordinate(workingSet.coordinates, workingSet.size);
  coordinate.column = column;
  coordinate.output = output;
  coordinate.mean = scaling.means[column];
  coordinate.lowerBound = penalty.lowerBounds[column];
  coordinate.upperBound = penalty.upperBounds[column];
  coordinate.inverseScale = 1 / scaling.scales[column];
  coordinate.curvature = 0;
  coordinate.previousSolution = coordinate.previousDelta = coordinate.evaluatedValue = 0;
  setPenaltyWeights(penalty, coordinate);
  workingSet.coefficients[workingSet.size] = 0;
  workingSet.negativeGradient[workingSet.size] = state.screening.gradient[flatIndex];
  workingSet.isMember[flatIndex] = 1;
  workingSet.size++;
  if (state.problem.isSparse)
    workingSet.entryCount += state.problem.columnStarts[column + 1] - state.problem.columnStarts[column];
}

function addViolatingGroups(state: SolverState, lambda: f64, slack: f64): void {
  const groups = state.penalty.groups;
  for (let group = 0; group < groups.groupCount; group++) {
    if (computeScreenedNorm(state, group) <= lambda * state.penalty.alpha * groups.weights[group] + slack) continue;
    for (let output = 0; output < state.problem.outputCount; output++) {
      for (let index = groups.columnStarts[group]; index < groups.columnStarts[group + 1]; index++)
        addToWorkingSet(state, output, groups.columns[index]);
    }
  }
}

/** Adds each coefficient whose gradient exceeds its entry threshold by over `slack`. Returns whether any was added. */
export function addKktViolators(state: SolverState, lambda: f64, slack: f64): bool {
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  const screening = state.screening;
  const columnCount = state.problem.columnCount;
  const previousSize = workingSet.size;
  const columnScales = state.scaling.scales;
  if (penalty.hasGroups) {
    addViolatingGroups(state, lambda, slack);
    return workingSet.size > previousSize;
  }
  for (let output = 0; output < state.problem.outputCount; output++) {
    const gradient = screening.gradient.subarray(output * columnCount);
    const isInWorkingSet = workingSet.isMember.subarray(output * columnCount);
    for (let column = 0; column < columnCount; column++) {
      if (abs(gradient[column]) <= getEntryThreshold(penalty, column, lambda) + slack * columnScales[column]) continue;
      if (isInWorkingSet[column] || columnScales[column] === 0) continue;
      const bound = gradient[column] > 0 ? penalty.upperBounds[column] : penalty.lowerBounds[column];
      if (bound !== 0 || slack < 0) addToWorkingSet(state, output, column);
    }
  }
  return workingSet.size > previousSize;
}

function scanColumns(state: SolverState, taskIndex: i32, _threadIndex: i32): void {
  const scaling = state.scaling;
  const penalty = state.penalty;
  const screening = state.screening;
  const problem = state.problem;
  const output = screening.scanOutput;
  const residualSum = screening.residualSum;
  const residualStep = screening.residualQuantizationStep;
  const lambda = penalty.lambda;
  const residuals = state.lossRows.negativeGradients.subarray(output * problem.rowCount);
  const gradient = screening.gradient.subarray(output * problem.columnCount);
  const isInWorkingSet = state.workingSet.isMember.subarray(output * problem.columnCount);
  for (
    let column = taskIndex * COLUMNS_PER_TASK, end = min(problem.columnCount, column + COLUMNS_PER_TASK);
    column < end;
    column++
  ) {
    if (isInWorkingSet[column] || scaling.scales[column] === 0) continue;
    const centeringTerm = scaling.means[column] * residualSum;
    if (problem.hasQuantizedCopy && !penalty.hasGroups) {
      const columnStep = problem.quantizationSteps[column];
      gradient[column] = computeQuantizedDot(state, column) * residualStep * columnStep - centeringTerm;
      if (
        abs(gradient[column]) + screening.quantizationErrorBound * columnStep <
        getEntryThreshold(penalty, column, lambda)
      )
        continue;
    }
    gradient[column] = computeColumnDot(problem, column, residuals, 0, problem.rowCount) - centeringTerm;
  }
}

/** Sets `gradient` outside the working set from the residuals: exactly, unless it is provably below the penalty. */
export function updateScreenedGradient(state: SolverState): void {
  const screening = state.screening;
  const lossRows = state.lossRows;
  const problem = state.problem;
  if (screening.hasFullGradient) return;
  for (let output = 0; output < problem.outputCount; output++) {
    const residuals = lossRows.negativeGradients.subarray(output * problem.rowCount);
    screening.scanOutput = output;
    screening.residualSum = sumRows(residuals, 0, problem.rowCount);
    if (problem.hasQuantizedCopy) quantizeResiduals(state, residuals);
    runTasks(state, countTasks(problem.columnCount, COLUMNS_PER_TASK), scanColumns);
  }
}
