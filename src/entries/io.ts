export type { SqlDialect } from "../core/sql-dialect.ts";
export type { CsvOptions } from "../io/csv/options.ts";
export { type ChunkOptions, parseCsv, type ReadCsvOptions, readCsv, readCsvChunks } from "../io/csv/read.ts";
export type { CsvSource } from "../io/csv/source.ts";
export { toCsv, type WriteCsvOptions } from "../io/csv/write.ts";
export { type LoadOptions, loadModel } from "../io/load-model.ts";
export * from "../io/python-models.ts";
export { type ExportSqlOptions, exportSql } from "../io/sql/export.ts";
