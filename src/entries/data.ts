export { type ErrorCode, ShrinkfitError } from "../core/errors.ts";
export type { FitStatus, Progress, ProgressCallback } from "../core/progress.ts";
export { type ProgressBarOptions, progressBar } from "../core/progress-bar.ts";
export type { SavedModel } from "../model/serialization.ts";
export type {
  Classifier,
  CommonOptions,
  Estimator,
  Given,
  Label,
  Loader,
  Loaders,
  Model,
  PerRow,
  PredictOptions,
  Regressor,
  Target,
} from "../model/types.ts";
export { type ColumnSummary, describe } from "../stats/describe.ts";
export {
  type LevelOptions,
  type LevelRate,
  type LevelRates,
  type RateOptions,
  rateBy,
  type ValueCount,
  valueCounts,
} from "../stats/value-counts.ts";
export type { Value } from "../table/column.ts";
export { type ToTableOptions, toArrow, toTable } from "../table/convert.ts";
export type { Input } from "../table/input.ts";
export type { MissingCells, ReadReport, SkippedLines } from "../table/read-report.ts";
export { type ColumnType, type Row, type RowView, Table } from "../table/table.ts";
