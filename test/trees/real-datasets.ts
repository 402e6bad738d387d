import { readFileSync } from "node:fs";
import { parseCsv, type Table } from "../../src/index.ts";
import { getRealDataPath } from "../support/real-data.ts";

/** A real dataset with a binary (0 or 1) or numeric target. */
export interface RealDataset {
  readonly x: Table;
  readonly y: Float64Array;
}

const readText = (...names: string[]): string =>
  names.map((name) => readFileSync(getRealDataPath(name), "utf8").trim()).join("\n");

function withTarget(table: Table, target: string, parseTarget: (value) => number = Number): RealDataset {
  return { x: table.drop([target]), y: Float64Array.from(table.column(target) as unknown[], parseTarget) };
}

/** The real datasets on which boosting's defaults are evaluated. */
export const realDatasets: Record<string, () => RealDataset> = {
  avazu: () => withTarget(parseCsv(readText("avazu/avazu_all.csv")).drop(["id"]), "click"),
  criteo: () => withTarget(parseCsv(readText("criteo/criteo.csv")), "label"),
  adult: () => {
    const table = parseCsv(readText("adult/adult.data", "adult/adult.test"), { header: false });
    return withTarget(table, "x14", (label) => Number(label.includes(">")));
  },
  "bank-marketing": () =>
    withTarget(parseCsv(readText("bank-marketing/bank-additional-full.csv")), "y", (label) => Number(label === "yes")),
  "california-housing": () => withTarget(parseCsv(readText("california-housing/housing.csv")), "median_house_value"),
  higgs: () => withTarget(parseCsv(readText("higgs/binary.train", "higgs/binary.test"), { header: false }), "x0"),
};

/** Holds out every tenth row as the test set, starting at `firstTestRow`. */
export function holdOutEveryTenthRow(
  { x, y }: RealDataset,
  firstTestRow = 9,
): { train: RealDataset; test: RealDataset } {
  const takeSubset = (isTest: boolean): RealDataset => {
    const rowIndices = [...y.keys()].filter((row) => (row % 10 === firstTestRow) === isTest);
    return { x: x.take(rowIndices), y: Float64Array.from(rowIndices, (row) => y[row]) };
  };
  return { train: takeSubset(false), test: takeSubset(true) };
}
