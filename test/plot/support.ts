import { compile } from "vega-lite";
import { expect } from "vitest";
import { toSvg } from "../../src/entries/plot.ts";

/** The rows of every layer of a chart that has this mark. */
export function getMarkRows(chart, mark) {
  const children = [chart.layer, chart.concat, chart.vconcat, chart.hconcat].flatMap((list) => list ?? []);
  return chart.mark?.type === mark ? chart.data.values : children.flatMap((child) => getMarkRows(child, mark));
}

/** Renders `chart`, asserting no compile warnings and finite mark coordinates. Returns its text elements. */
export async function renderTexts(chart) {
  const warnings = [];
  const logger = {
    level: () => logger,
    warn: (...messageParts) => warnings.push(messageParts.join(" ")),
    info() {},
    debug() {},
  };
  compile(JSON.parse(JSON.stringify(chart)), { logger });
  expect(warnings).toEqual([]);
  const svg = await toSvg(chart);
  expect(svg).not.toMatch(/(d|transform|width|height)="[^"]*(NaN|Infinity|undefined)/);
  const texts = [...svg.matchAll(/<(?:text|tspan)[^>]*>([^<]+)/g)].map(([, text]) => text.trim());
  return texts.map((text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&"));
}

/** Names that would break a page, an expression, a field path or a lookup in a plain object. */
export const SPECIAL_CHARACTER_NAMES = [
  "</script><img src=x>",
  "a.b[0]",
  'say "hi"\\',
  "constructor",
  "__proto__",
  "'+datum+'",
  "$x$",
];
