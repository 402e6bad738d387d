// Public classification datasets, each with its standard train/test split.
import { readFileSync } from "node:fs";
import { type Input, type Label, readCsv, SparseMatrix } from "../../src/index.ts";
import { getRealDataPath } from "./real-data.ts";

export interface LabeledDataset {
  x: Input;
  y: ArrayLike<Label>;
}

/** "?" is read as an ordinary level, not as a missing value. */
async function readAdult(fileName: string): Promise<LabeledDataset> {
  const table = await readCsv(getRealDataPath(`adult/${fileName}`), { header: false, missing: [] });
  return { x: table.drop(["x14"]), y: Array.from(table.column("x14"), (label) => String(label).startsWith(">")) };
}

/** Reads every feature as text, drops the id, and uses every tenth row as a test row. */
async function readAvazu(): Promise<LabeledDataset[]> {
  const filePath = getRealDataPath("avazu/avazu_all.csv");
  const { names } = await readCsv(filePath, { maxRows: 1 });
  const types = Object.fromEntries(names.map((name) => [name, name === "click" ? "number" : "text"] as const));
  const table = await readCsv(filePath, { types });
  return [false, true].map((isTest) => {
    const splitTable = table.take([...Array(table.rows).keys()].filter((row) => (row % 10 === 9) === isTest));
    return { x: splitTable.drop(["id", "click"]), y: splitTable.column("click") as Float64Array };
  });
}

function readLibsvm(fileName: string, columnCount: number): LabeledDataset {
  const lines = readFileSync(getRealDataPath(fileName), "utf8").trim().split("\n");
  const rows = lines.map((line) => line.trim().split(" "));
  const entries = rows.flatMap((row) => row.slice(1).map((entry) => entry.split(":").map(Number)));
  const rowStarts = [0];
  for (const row of rows) rowStarts.push(rowStarts[rowStarts.length - 1] + row.length - 1);
  const [columnIndices, values] = [0, 1].map((fieldIndex) => entries.map((entry) => entry[fieldIndex]));
  const x = SparseMatrix.fromCsr({ rows: rows.length, columns: columnCount, rowStarts, columnIndices, values });
  return { x, y: rows.map(([label]) => Number(label)) };
}

/** Readers of `[train, test]`. */
export const datasetReaders: Record<string, () => Promise<LabeledDataset[]>> = {
  adult: () => Promise.all(["adult.data", "adult.test"].map(readAdult)),
  avazu: readAvazu,
  rcv1: async () => ["train", "test"].map((splitName) => readLibsvm(`rcv1/rcv1_${splitName}.libsvm`, 47_237)),
  agaricus: async () => ["train", "test"].map((splitName) => readLibsvm(`agaricus/agaricus.txt.${splitName}`, 127)),
};
