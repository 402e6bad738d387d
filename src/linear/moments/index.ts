export type { FoldMoments, Moments } from "../../stats/moments.ts";
export { accumulateMoments, type MomentsOptions } from "./accumulate.ts";
export { mergeMoments } from "./merge.ts";
export { type MomentsQuery, momentsSql } from "./sql.ts";
export { momentsFromSql } from "./sql-result.ts";
