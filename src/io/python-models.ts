export { exportLightGbm, type LightGbmExportOptions } from "./lightgbm/export.ts";
export { importLightGbm, type LightGbmImportOptions } from "./lightgbm/import.ts";
export { importXgboost, type XgboostImportOptions } from "./xgboost/import.ts";
