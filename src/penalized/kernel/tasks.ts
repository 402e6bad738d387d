// A single fit parallelizes each pass over its data. Cross-validation runs one fold per thread instead.
import { runParallelTasks } from "../../runtime/kernel/parallel";
import { SolverState } from "./solver-state";

/** One task of a parallel job on a solver state. */
export type TaskFunction = (state: SolverState, taskIndex: i32, threadIndex: i32) => void;

/** Calls `taskFunction` for the task indices 0 to `taskCount` − 1. */
export function runTasks(state: SolverState, taskCount: i32, taskFunction: TaskFunction): void {
  if (state.isParallel && taskCount > 1) {
    state.taskFunction = changetype<u32>(taskFunction);
    runParallelTasks(changetype<usize>(state), taskCount);
    return;
  }
  for (let taskIndex = 0; taskIndex < taskCount; taskIndex++) taskFunction(state, taskIndex, 0);
}

/** Runs one task of a state's current parallel job. */
export function runSolverTask(state: SolverState, taskIndex: i32, threadIndex: i32): void {
  changetype<TaskFunction>(state.taskFunction)(state, taskIndex, threadIndex);
}

/** The number of tasks that cover `itemCount` items, `itemsPerTask` at a time. */
// @inline
export function countTasks(itemCount: i32, itemsPerTask: i32): i32 {
  return (itemCount + itemsPerTask - 1) / itemsPerTask;
}
