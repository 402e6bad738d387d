export { sumGroupScores } from "./group-scores";
export { computeQuadraticForms } from "./quadratic-forms";
export { sumScoresInRowOrder } from "./row-order-scores";
