export { centerColumns, multiplyStrip } from "./batch";
