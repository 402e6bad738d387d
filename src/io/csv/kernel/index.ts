export { parseSegment } from "./segment";
