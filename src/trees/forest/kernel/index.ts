export { binFeature } from "./binning";
export { growTree } from "./grow";
