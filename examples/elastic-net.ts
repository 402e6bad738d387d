// Fits and prints a cross-validated elastic net: npm start -- [file.csv target]
// With no arguments it models Seattle's daily high temperature, from NOAA's records in vega-datasets.
import { fitElasticNet, imputer, pipeline, readCsv, ShrinkfitError } from "shrinkfit";

const DEFAULT_ARGUMENTS = ["node_modules/vega-datasets/data/seattle-weather.csv", "temp_max"];

async function fitAndPrintModel(path: string, target: string): Promise<void> {
  const rawTable = await readCsv(path);
  for (const { line, lineCount, reason } of rawTable.readReport?.skippedLines ?? [])
    if (reason === "totals")
      console.log(`Left out ${lineCount} totals row${lineCount > 1 ? "s" : ""} at line ${line}.`);
  const table = rawTable.dropMissing([target]);
  console.log(`Explaining ${target} on ${table.rows} of the ${rawTable.rows} rows of ${path}`);
  if (table.dropMissing().rows === table.rows) {
    console.log(fitElasticNet(table, target));
    return;
  }
  console.log("Missing values are imputed with each column's mean or mode.");
  console.log(pipeline([imputer()], fitElasticNet)(table, target).model);
}

const [path, target] = process.argv.length > 2 ? process.argv.slice(2) : DEFAULT_ARGUMENTS;
try {
  if (target === undefined)
    throw new ShrinkfitError("INVALID_INPUT", "The target argument is required: npm start -- ads.csv cpm");
  await fitAndPrintModel(path, target);
} catch (error) {
  if (!(error instanceof ShrinkfitError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
