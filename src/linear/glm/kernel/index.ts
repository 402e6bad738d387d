export { sumLikelihood } from "./likelihood";
