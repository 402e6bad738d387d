export { accumulateGram, accumulatePanelGram, reducePartialGrams } from "./gram-tasks";
export { loadPanelBlock } from "./load";
