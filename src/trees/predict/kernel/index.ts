export { scoreTile } from "./tile";
export { explainBlock } from "./tree-shap";
