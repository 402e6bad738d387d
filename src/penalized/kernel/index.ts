export { computeBufferSizes } from "./buffer-sizes";
export { sumColumns } from "./columns";
export { buildCsr } from "./csr-products";
export { convertBlockToFloat32, getFloat32CopyLength, getRowBlockAlignment } from "./float32-gradient";
export { advancePath, readCoefficients, resetPath } from "./path";
export { countQuantizationTasks, getQuantizedCopyLength, quantizeColumns, shiftColumn } from "./quantized-screening";
export { runSolverTask } from "./tasks";
