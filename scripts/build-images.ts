// Renders the images in docs/images from simulated data. Run it after the build: node scripts/build-images.ts
import { mkdirSync } from "node:fs";
import { elasticNetPath, fitLasso, parseCsv } from "shrinkfit";
import { dashboard, plotCoefficientPath, plotCrossValidation, toSvg } from "shrinkfit/plot";
import { withChromium } from "../.ci/support/chromium.ts";
import { simulateClicks } from "../examples/support/simulate-clicks.ts";
import { createGenerator } from "../test/support/random.ts";

const { normal } = createGenerator(1);
const effects = [3, -2.2, 1.6, 1.2, -0.9, 0.7];
const x = Array.from({ length: 120 }, () => {
  const commonFactor = normal();
  return Array.from({ length: 80 }, () => 0.5 * commonFactor + normal());
});
const y = x.map((row) => effects.reduce((sum, effect, columnIndex) => sum + effect * row[columnIndex], 2 * normal()));
const chartSize = { width: 390, height: 260 };
const pathSvg = await toSvg(plotCoefficientPath(elasticNetPath(x, y, { alpha: 1 }), chartSize));
const curveSvg = await toSvg(plotCrossValidation(fitLasso(x, y), chartSize));

const clicks = parseCsv([...simulateClicks(200_000)].join(""));
const options = { target: "click", time: "hour", columns: ["site_category"], title: "Simulated ad clicks" };
const pages = {
  "cross-validation": `<!doctype html><body style="display: flex; align-items: end; width: max-content">${pathSvg}${curveSvg}`,
  dashboard: await dashboard(clicks, options),
};

mkdirSync("docs/images", { recursive: true });
await withChromium(async (browser) => {
  const page = await browser.newPage({ deviceScaleFactor: 1.5, viewport: { width: 1080, height: 300 } });
  for (const [name, html] of Object.entries(pages)) {
    await page.setContent(html);
    await page.screenshot({ path: `docs/images/${name}.png`, fullPage: true });
  }
});
