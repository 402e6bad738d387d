import { checkOptions, createIntegerRule, type OptionRules, stringRule } from "../core/options.ts";

/** Any part of a Vega-Lite specification. */
export type Spec = Record<string, unknown>;

/** A Vega-Lite 5 specification with inline data. It is plain JSON, and renders automatically in a notebook. */
export interface Chart {
  readonly $schema: string;
  readonly title: { readonly text: string; readonly subtitle?: readonly string[] };
  readonly [property: string]: unknown;
}

/** The options that every chart takes. */
export interface ChartOptions {
  /** Overrides the default title. */
  readonly title?: string;
  /** Width of the plotting area, or of each panel, in pixels. */
  readonly width?: number;
  /** Height of the plotting area, or of each panel, in pixels. */
  readonly height?: number;
}

/** Color of a single series. */
export const BLUE = "#3b6fb0";
/** Highlight color: trends, selected values and rows beyond a threshold. */
export const RED = "#c9442e";
/** Color of reference lines and background series. */
export const GRAY = "#8b929b";
/** Color of text. */
export const TEXT_COLOR = "#30353b";

/** Categorical palette for multiple series, in order. */
export const PALETTE: readonly string[] = [
  BLUE,
  "#e08a1e",
  "#2f9c78",
  RED,
  "#8a63b8",
  "#8c6446",
  "#d873ad",
  "#4db3d4",
  "#9aa020",
  "#44505c",
];

function createTheme(): Spec {
  const labelStyle = {
    labelColor: TEXT_COLOR,
    labelFontSize: 11,
    titleColor: TEXT_COLOR,
    titleFontSize: 12,
    titleFontWeight: "normal",
  };
  return {
    font: "Helvetica, Arial, sans-serif",
    background: "white",
    padding: 12,
    view: { stroke: null },
    title: { anchor: "start", frame: "group", fontSize: 14, color: TEXT_COLOR, subtitleColor: "#5c646d", offset: 10 },
    axis: { ...labelStyle, labelLimit: 380, titlePadding: 6, gridColor: "#eceef0", domainColor: GRAY, tickColor: GRAY },
    legend: { ...labelStyle, labelLimit: 460, symbolOpacity: 1 },
  };
}

/** Validates `options` against the chart-specific `rules` and the common rules. */
export function checkChartOptions<Options extends ChartOptions>(
  caller: string,
  options: Options | undefined,
  rules: OptionRules<Omit<Options, keyof ChartOptions>>,
): Options {
  const sizeRule = createIntegerRule(50, 10_000);
  return checkOptions(caller, options, {
    ...rules,
    title: stringRule,
    width: sizeRule,
    height: sizeRule,
  } as OptionRules<Options>);
}

/** Returns the plotting area size from `options`, with `width` and `height` as defaults. */
export function resolveSize(options: ChartOptions, width = 520, height = 300): Spec {
  return { width: options.width ?? width, height: options.height ?? height };
}

/** Vega's expression parser treats a string such as "constructor" as a keyword. A trailing space prevents that. */
export function escapeTitle(text: string): string {
  return text in Object.prototype ? `${text} ` : text;
}

/** A long subtitle would widen the chart, so it breaks at its last semicolon. */
function splitSubtitle(subtitle: string): string[] {
  return subtitle.length > 70 ? subtitle.split(/(?<=;) (?!.*;)/) : [subtitle];
}

/** Adds the title, the theme, and the console and notebook display hooks to a specification. */
export function createChart(options: ChartOptions, title: string, subtitle: string | undefined, body: Spec): Chart {
  const chart: Chart = {
    $schema: "https://vega.github.io/schema/vega-lite/v5.json",
    title: { text: escapeTitle(options.title ?? title), ...(subtitle ? { subtitle: splitSubtitle(subtitle) } : {}) },
    ...body,
    config: createTheme(),
  };
  const formatSummary = (): string =>
    `Chart ${JSON.stringify(chart.title.text)} (Vega-Lite; draw it with toSvg or toHtml)`;
  return Object.defineProperties(chart, {
    toString: { value: formatSummary },
    [Symbol.for("nodejs.util.inspect.custom")]: { value: formatSummary },
    [Symbol.for("Jupyter.display")]: {
      value: () => ({ "application/vnd.vegalite.v5+json": { ...chart }, "text/plain": formatSummary() }),
    },
  });
}

/** Formats `count` with thousands separators, independent of the system locale. */
export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

/** Creates one panel of a multi-panel chart. */
export function createPanel(title: string, size: Spec, layers: readonly Spec[]): Spec {
  return { title: { text: title, fontSize: 12, offset: 6 }, ...size, layer: layers };
}
