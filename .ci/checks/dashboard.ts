// Tests the dashboard's menus in Chromium, offline, and checks that every HTML output escapes markup in the data.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Browser, Page } from "playwright-core";
import { dashboard, plotCounts, toHtml } from "shrinkfit/plot";
import { withChromium } from "../support/chromium.ts";
import { createDisplayableResults, MARKUP } from "../support/markup.ts";

/** Opens `html` offline, and then asserts that no injected script ran, no request was sent and no error occurred. */
async function withOfflinePage(browser: Browser, html: string, callback: (page: Page) => Promise<void>): Promise<void> {
  mkdirSync(".cache", { recursive: true });
  writeFileSync(".cache/page.html", html);
  const pageUrl = pathToFileURL(".cache/page.html").href;
  const page = await browser.newPage({ offline: true });
  const unexpectedEvents: string[] = [];
  page.on("pageerror", (error) => unexpectedEvents.push(error.message));
  page.on("request", (request) => request.url() !== pageUrl && unexpectedEvents.push(request.url()));
  await page.goto(pageUrl);
  await callback(page);
  assert.equal(await page.locator("img").count(), 0, "Markup from the data was parsed as an element.");
  assert.equal(await page.evaluate("window.ran"), undefined, "Markup from the data was executed.");
  assert.deepEqual(unexpectedEvents, []);
  await page.close();
}

async function getVisibleChartText(page: Page, sectionIndex: number): Promise<string[]> {
  const figure = page.locator("section").nth(sectionIndex).locator("figure:visible");
  assert.equal(await figure.count(), 1);
  return figure.locator("text").allTextContents();
}

const clicks = Array.from({ length: 2400 }, (_, rowIndex) => ({
  hour: 14102100 + 100 * (rowIndex % 7) + (rowIndex % 24),
  site: `site ${Math.floor(Math.sqrt(rowIndex % 225))}`,
  [MARKUP]: rowIndex % 3 === 0 ? MARKUP : "plain",
  click: Number(rowIndex % 5 === 0),
}));

await withChromium(async (browser) => {
  await withOfflinePage(
    browser,
    await dashboard(clicks, { target: "click", time: "hour", title: MARKUP }),
    async (page) => {
      assert.equal(await page.title(), MARKUP);
      assert.deepEqual((await page.locator("dd").allTextContents()).slice(0, 3), ["2,400", "480", "20.0%"]);
      assert((await getVisibleChartText(page, 0)).includes("2014-10-21 to 2014-10-27 (UTC)"));
      await page.getByLabel("View", { exact: true }).selectOption("By hour of day");
      assert((await getVisibleChartText(page, 0)).includes("Rate of click by hour of day"));
      await page.getByLabel("View", { exact: true }).selectOption("By day of week");
      assert((await getVisibleChartText(page, 0)).includes("Sun"));

      const sites = (await getVisibleChartText(page, 1)).filter((text) => /^site \d|^\(other\)$/.test(text));
      assert.deepEqual(sites, [...Array.from({ length: 10 }, (_, rank) => `site ${14 - rank}`), "(other)"]);
      await page.getByLabel("Column", { exact: true }).selectOption({ label: MARKUP });
      const texts = await getVisibleChartText(page, 1);
      assert(texts.includes(`Rate of click by ${MARKUP}`) && texts.includes(MARKUP), texts.join("\n"));
      assert((await page.locator("path title").allTextContents()).some((tooltip) => tooltip.includes(MARKUP)));
    },
  );

  await withOfflinePage(browser, await toHtml(plotCounts(clicks, MARKUP)), async (page) => {
    assert((await page.locator("text").allTextContents()).includes(MARKUP));
  });

  for (const [name, result] of Object.entries(createDisplayableResults())) {
    await withOfflinePage(browser, result[Symbol.for("Jupyter.display")]()["text/html"], async (page) => {
      assert((await page.locator("body").textContent()).includes(MARKUP), `${name} does not show the name as text.`);
    });
  }
});
console.log("The dashboard's menus work, and markup in the data is escaped.");
