// Builds the example page with Vite and trains on it in Chromium, with and without cross-origin isolation. Then checks
// that, where WebAssembly is disabled, loaded models predict and the training error names the setting to change.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { buildSync } from "esbuild";
import type { Browser, Page } from "playwright-core";
import * as shrinkfit from "shrinkfit";
import { build } from "vite";
import { createSampleFits, createSampleRows } from "../../test/support/sample-fits.ts";
import { withChromium } from "../support/chromium.ts";
import { withServer } from "../support/static-server.ts";

const SITE_DIRECTORY = resolve(".cache/browser");
/** Above the row count from which batch scoring uses WebAssembly, if available. */
const ROW_COUNT = 1000;
const ISOLATION_HEADERS = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};
const STRICT_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:";

async function withPage<Result>(
  browser: Browser,
  headers: Record<string, string>,
  callback: (page: Page) => Promise<Result>,
): Promise<Result> {
  return withServer(SITE_DIRECTORY, headers, async (url) => {
    const page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    await page.goto(url);
    return callback(page).finally(() => page.close());
  });
}

async function startTraining(page: Page, roundCount: number): Promise<void> {
  await page.getByLabel("Rows").fill("50000");
  await page.getByLabel("Rounds").fill(String(roundCount));
  await page.getByRole("button", { name: "Train" }).click();
}

async function trainToCompletion(page: Page): Promise<{ status: string; predictions: string }> {
  await startTraining(page, 100);
  await page.locator("#train:enabled").waitFor();
  return { status: await page.getByRole("status").textContent(), predictions: await page.locator("pre").textContent() };
}

async function cancelThenTrain(page: Page): ReturnType<typeof trainToCompletion> {
  await startTraining(page, 100_000);
  await page
    .getByRole("status")
    .getByText(/\d+ of 100000/)
    .waitFor();
  await page.getByRole("button", { name: "Cancel" }).click();
  assert.equal(await page.getByRole("status").textContent(), "Cancelled.");
  return trainToCompletion(page);
}

/** Bundles a file of .ci/support into SITE_DIRECTORY. */
function bundleSupportFile(name: string): void {
  buildSync({
    entryPoints: [`.ci/support/${name}.ts`],
    bundle: true,
    logLevel: "error",
    format: "esm",
    outfile: `${SITE_DIRECTORY}/${name}.js`,
  });
}

rmSync(SITE_DIRECTORY, { recursive: true, force: true });
await build({
  root: "examples/browser",
  configFile: false,
  logLevel: "warn",
  build: { outDir: SITE_DIRECTORY, emptyOutDir: true },
});
const pageScript = readdirSync(`${SITE_DIRECTORY}/assets`).find((name) => /^index.*\.js$/.test(name));
assert(
  !/fitGbdt/.test(readFileSync(`${SITE_DIRECTORY}/assets/${pageScript}`, "utf8")),
  "The page bundles training code.",
);

const models = Object.values(createSampleFits(shrinkfit, ROW_COUNT)).map((fit) => fit());
const savedModels = JSON.stringify(models);
const expected = models.map((model) => Array.from(model.predict(createSampleRows(ROW_COUNT))));
bundleSupportFile("without-webassembly");
bundleSupportFile("thread-probe");
bundleSupportFile("fit-async-page");

function assertScoringOnly(
  { predictions, errorMessages }: { predictions: unknown[][]; errorMessages: string[] },
  expectedMessage: RegExp,
): void {
  // Engines differ in the last bit of Math.exp.
  const predicted = predictions.flat();
  for (const [index, value] of expected.flat().entries()) {
    assert(
      predicted[index] === value || Math.abs(predicted[index] / value - 1) < 1e-14,
      `Prediction ${index}: expected ${value}, got ${predicted[index]}.`,
    );
  }
  for (const errorMessage of errorMessages) assert.match(errorMessage, expectedMessage);
}

await withChromium(async (browser) => {
  const nonIsolated = await withPage(browser, {}, cancelThenTrain);
  const isolated = await withPage(browser, ISOLATION_HEADERS, cancelThenTrain);
  console.log(`Without isolation: ${nonIsolated.status}\nWith isolation: ${isolated.status}`);
  assert.match(nonIsolated.status, /on 1 thread\. Test AUC 0\.7/);
  assert.match(nonIsolated.predictions, /"feed".*\d%/);
  assert.equal(isolated.predictions, nonIsolated.predictions);

  for (const headers of [{}, ISOLATION_HEADERS]) {
    const source = `import("./fit-async-page.js").then((module) => module.compareAsyncFit())`;
    assert.deepEqual(await withPage(browser, headers, (page) => page.evaluate(source)), {
      errorName: "AbortError",
      isSameModel: true,
    });
  }

  if (availableParallelism() > 1) {
    assert.match(isolated.status, /on \d+ threads\. Test AUC 0\.7/);
    const probeSource = `new Promise((resolve) => { new Worker("thread-probe.js", { type: "module" }).onmessage = (event) => resolve(event.data); })`;
    assert(
      await withPage(browser, ISOLATION_HEADERS, (page) => page.evaluate(probeSource)),
      "No task ran on another thread.",
    );
  }

  const createPolicyHeaders = (policy: string) => ({ ...ISOLATION_HEADERS, "Content-Security-Policy": policy });
  assert.match(
    (await withPage(browser, createPolicyHeaders(STRICT_POLICY), trainToCompletion)).status,
    /add 'wasm-unsafe-eval'/,
  );
  const wasmPolicy = STRICT_POLICY.replace("script-src 'self'", "$& 'wasm-unsafe-eval'");
  assert.equal(
    (await withPage(browser, createPolicyHeaders(wasmPolicy), trainToCompletion)).predictions,
    nonIsolated.predictions,
  );

  // Run from a page script, because page.evaluate is exempt from parts of the Content-Security-Policy.
  writeFileSync(
    `${SITE_DIRECTORY}/run.js`,
    `import { predictAndFit } from "./without-webassembly.js";\nconsole.log(JSON.stringify(predictAndFit(${savedModels}, ${ROW_COUNT})));`,
  );
  writeFileSync(`${SITE_DIRECTORY}/strict.html`, '<!doctype html><script type="module" src="run.js"></script>');
  const consoleOutput = await withPage(browser, { "Content-Security-Policy": STRICT_POLICY }, async (page) => {
    const message = page.waitForEvent("console", (consoleMessage) => consoleMessage.type() === "log");
    await page.goto(`${page.url()}strict.html`);
    return (await message).text();
  });
  assertScoringOnly(JSON.parse(consoleOutput), /add 'wasm-unsafe-eval'/);
});

writeFileSync(`${SITE_DIRECTORY}/package.json`, '{ "type": "module" }');
const stdout = execFileSync(process.execPath, ["--jitless", `${SITE_DIRECTORY}/run.js`], {
  encoding: "utf8",
  stdio: "pipe",
  maxBuffer: 2 ** 28,
});
assertScoringOnly(JSON.parse(stdout), /drop --jitless/);
console.log(
  `${models.length} loaded models predict under a strict policy and under --jitless, and the training error names the setting to change.`,
);
