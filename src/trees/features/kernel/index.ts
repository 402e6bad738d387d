export { binColumn } from "./bin-column";
