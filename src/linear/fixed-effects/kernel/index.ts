export { getPairStateLength, iterateColumnPair, startColumnPair, subtractColumnPair } from "./demean";
