import { formatValue, ShrinkfitError } from "../core/errors.ts";
import type { Chart } from "./chart.ts";

async function importPeerDependencies(): Promise<{
  vega: typeof import("vega");
  vegaLite: typeof import("vega-lite");
}> {
  // Bundlers tolerate a missing package only if its import is awaited directly inside a try block.
  try {
    return { vega: await import("vega"), vegaLite: await import("vega-lite") };
  } catch (cause) {
    throw new ShrinkfitError(
      "UNSUPPORTED",
      "toSvg, toHtml and dashboard require the packages vega and vega-lite, which could not be loaded. " +
        "Run: npm install vega vega-lite",
      { cause },
    );
  }
}

/** Renders `chart` as SVG text. Requires the optional packages `vega` and `vega-lite`. */
export async function toSvg(chart: Chart): Promise<string> {
  if (typeof chart?.$schema !== "string") {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `chart must be a Chart, such as plotHistogram returns; got ${formatValue(chart)}.`,
    );
  }
  const { vega, vegaLite } = await importPeerDependencies();
  // Vega mutates its input rows by adding IDs, so it gets a deep copy.
  const { spec } = vegaLite.compile(JSON.parse(JSON.stringify(chart)));
  const view = new vega.View(vega.parse(spec), { renderer: "none" });
  try {
    // XML cannot represent most control characters.
    return (await view.toSVG()).replace(/[\p{Cc}\ufffe\uffff]/gu, " ");
  } finally {
    view.finalize();
  }
}
