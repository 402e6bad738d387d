export { runSearchTask } from "./branch-and-bound";
export { projectOutVector } from "./projection";
