// The public tables on which boosting's defaults are selected (the tuning half) and then evaluated (the final half).
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseCsv } from "../../src/index.ts";
import { type RealDataset, realDatasets } from "../../test/trees/real-datasets.ts";
import { runPeerScript } from "./peers.ts";

/** The table names of each half. */
export const TABLE_NAMES: Record<string, string[]> = {
  tuning: ["Boston", "Mroz", "SLID", "VerbAgg", "higgs", "california-housing", "criteo", "avazu"],
  final: ["Salaries", "biopsy", "quakes", "Wells", "Arrests", "bank-marketing", "adult", "InstEval"],
};

function readPackageTable(name: string, cacheDirectory: string): RealDataset {
  const path = join(cacheDirectory, `${name}.csv`);
  if (!existsSync(path)) runPeerScript("bench/studies/boosting-tables.R", [cacheDirectory]);
  const table = parseCsv(readFileSync(path, "utf8"));
  const targetName = table.names.at(-1) as string;
  const target = Array.from(table.column(targetName) as unknown[]);
  const y = Float64Array.from(target, (value) => (typeof value === "number" ? value : Number(value === target[0])));
  return { x: table.drop([targetName]), y };
}

/** Reads a table, and holds out every fourth row. Avazu's columns other than `hour` are read as text. */
export function readSplitTable(name: string, cacheDirectory: string): { train: RealDataset; test: RealDataset } {
  let { x, y } = realDatasets[name]?.() ?? readPackageTable(name, cacheDirectory);
  for (const column of name === "avazu" ? x.drop(["hour"]).names : [])
    x = x.withColumn(
      column,
      Array.from(x.column(column) as unknown[], (value) => `level ${value}`),
    );
  const takeSubset = (isTest: boolean): RealDataset => {
    const rowIndices = [...y.keys()].filter((row) => (row % 4 === 3) === isTest);
    return { x: x.take(rowIndices), y: Float64Array.from(rowIndices, (row) => y[row]) };
  };
  return { train: takeSubset(false), test: takeSubset(true) };
}
