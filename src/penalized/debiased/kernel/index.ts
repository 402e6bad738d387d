export { solveScaledLasso } from "./scaled-lasso";
