// Models imported from, and exported to, the installed LightGBM and XGBoost predict the same in both libraries.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as shrinkfit from "shrinkfit";
import { runPeerScript } from "../../bench/support/peers.ts";
import inputRuleCases from "../../test/io/fixtures/input-rules.json" with { type: "json" };
import {
  computeMaxRelativeError,
  computePredictions,
  createExportableModels,
  verifyImportCase,
} from "../../test/io/python-cases.ts";

const cases = JSON.parse(runPeerScript("test/io/fixtures/python-models.py", ["all"]));
for (const library of ["LightGBM", "XGBoost"]) {
  const errors = cases
    .filter((entry) => entry.sourceLibrary === library)
    .map((entry) => verifyImportCase(shrinkfit, entry));
  console.log(`${errors.length} models of ${library}: the largest error is ${Math.max(...errors)}.`);
}

const exported = [1, 2, 3].flatMap((seed) => createExportableModels(shrinkfit, seed));
const outputDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-export-"));
try {
  const exportCases = exported.map(({ model, records, rows }) => ({
    model: shrinkfit.exportLightGbm(model),
    rows: rows.map((row) => row.map((value) => String(value ?? Number.NaN))),
    text: records.map(({ text }) => text),
  }));
  writeFileSync(join(outputDirectory, "models.json"), JSON.stringify(exportCases));
  const output = runPeerScript("test/io/fixtures/load-exports.py", [join(outputDirectory, "models.json")]);
  const lightGbmPredictions = JSON.parse(output.trim().split("\n").at(-1));
  const errors = exported.map(({ model, records }, index) =>
    computeMaxRelativeError(computePredictions(model, records), lightGbmPredictions[index]),
  );
  assert(Math.max(...errors) <= 1e-12, `LightGBM's predictions must be within 1e-12; got errors ${errors}`);
  console.log(`${errors.length} exported models: the largest error is ${Math.max(...errors)}.`);

  const frameCases = inputRuleCases.filter(({ name }) => ["integers", "text", "ordered text"].includes(name));
  const frameExports = frameCases.map(({ library, model, options, rows }) => {
    const importedModel = (library === "LightGBM" ? shrinkfit.importLightGbm : shrinkfit.importXgboost)(model, options);
    return { model: shrinkfit.exportLightGbm(importedModel, { denseOnly: true }), records: rows };
  });
  const numericRecords = [2, 3, 2].map((level) => ({ 'say "size"': 0, level }));
  const numericModel = shrinkfit.fitGbdtRegressor({ 'say "size"': [0, 0, 0], level: [1, 2, 3] }, [10, 20, 30], {
    categorical: ["level"],
    rounds: 1,
    learningRate: 1,
    minLeafRows: 1,
  });
  frameExports.push({ model: shrinkfit.exportLightGbm(numericModel), records: numericRecords });
  writeFileSync(join(outputDirectory, "frames.json"), JSON.stringify(frameExports));
  const frameOutput = runPeerScript("test/io/fixtures/load-exports.py", [join(outputDirectory, "frames.json")]);
  const expected = [...frameCases.flatMap(({ predictions }) => predictions), 20, 30, 20];
  const frameError = computeMaxRelativeError(JSON.parse(frameOutput.trim().split("\n").at(-1)).flat(), expected);
  assert(frameError <= 1e-6, `Exports must score pandas category columns within 1e-6; got the error ${frameError}`);
} finally {
  rmSync(outputDirectory, { recursive: true });
}
