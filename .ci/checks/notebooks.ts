// Runs the example notebooks on Deno's Jupyter kernel, and checks their cell outputs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { toSvg } from "shrinkfit/plot";

const VEGA_LITE_MIME_TYPE = "application/vnd.vegalite.v5+json";
const JUPYTER_DIRECTORY = resolve(".cache/notebooks");

const environmentPrefix = process.env.SHRINKFIT_JUPYTER ?? join(homedir(), ".cache", "shrinkfit", "jupyter");
const python = join(environmentPrefix, "bin", "python");
if (!existsSync(python)) {
  execFileSync("micromamba", ["create", "-y", "-q", "-p", environmentPrefix, "-c", "conda-forge", "jupyter_client"], {
    stdio: "inherit",
  });
}

// `deno jupyter --install` would replace the user's own kernel, so this spec is in a separate directory.
const argv = [resolve("node_modules/.bin/deno"), "jupyter", "--kernel", "--conn", "{connection_file}"];
mkdirSync(`${JUPYTER_DIRECTORY}/kernels/deno`, { recursive: true });
writeFileSync(
  `${JUPYTER_DIRECTORY}/kernels/deno/kernel.json`,
  JSON.stringify({ argv, display_name: "Deno", language: "typescript" }),
);

const notebooks = readdirSync("examples").filter((name) => name.endsWith(".ipynb"));
assert(notebooks.length >= 2);
for (const name of notebooks) {
  const stdout = execFileSync(python, [".ci/support/run-notebook.py", `examples/${name}`], {
    env: { ...process.env, JUPYTER_PATH: JUPYTER_DIRECTORY, DENO_NO_UPDATE_CHECK: "1" },
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });
  const cells: Record<string, unknown>[][] = JSON.parse(stdout);
  for (const [index, outputs] of cells.entries()) {
    const hasRichOutput = outputs.some((data) => data["text/html"] || data[VEGA_LITE_MIME_TYPE]);
    assert(hasRichOutput, `Code cell ${index} of ${name} shows neither a table nor a chart.`);
  }
  const allOutputs = cells.flat();
  const charts = allOutputs.map((data) => data[VEGA_LITE_MIME_TYPE]).filter(Boolean);
  for (const chart of charts) assert.match(await toSvg(chart), /role-mark/);
  assert(charts.length > 0, `${name} shows no chart.`);
  assert(
    allOutputs.some((data) => /[█░]{24}/.test(String(data["text/plain"]))),
    `${name} shows no progress bar.`,
  );
  console.log(`${name}: ${cells.length} cells ran, and ${charts.length} charts were shown.`);
}
