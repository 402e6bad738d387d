export type { TargetKind } from "../contract/sample-data.ts";
export { type ContractOptions, type ContractTest, createContractTests } from "../contract/suite.ts";
export { type Cell, type DisplayTable, formatNumber, type Report, withDisplay } from "../core/display.ts";
export {
  booleanRule,
  checkOptions,
  createArrayRule,
  createEnumRule,
  createIntegerRule,
  createNumberRule,
  createUnionRule,
  type OptionRule,
  type OptionRules,
} from "../core/options.ts";
export { createRandom, type Random, shuffleIndices } from "../core/random.ts";
export { createCommonRules } from "../model/common-options.ts";
export {
  createArrayReader,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  type Reader,
  readBoolean,
  readFiniteArray,
  readFiniteNumber,
  readInteger,
  readSavedModel,
  readSchema,
  readString,
  serializeModel,
} from "../model/serialization.ts";
export { type EncodedClasses, readClasses, readTrainingRows, type TrainingRows } from "../model/training-data.ts";
export type { Column } from "../table/column.ts";
export type { Features } from "../table/input.ts";
export { assertNoMissingValues } from "../table/missing-values.ts";
export { readFiniteNumbers } from "../table/per-row.ts";
export { inferSchema, matchSchema, type Schema } from "../table/schema.ts";
