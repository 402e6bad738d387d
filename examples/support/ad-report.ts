// A report on how CPM and click rate differ by audience and campaign. Every figure in its text is computed.
import { findIdentities, fitGlm, type GlmModel, type Table, type Term, testTerms } from "shrinkfit";
import { plotCoefficients, type ReportItem } from "shrinkfit/plot";

const FACTORS = ["Age", "Gender", "Campaign"];
const TOTAL_COLUMNS = ["Amount spent", "Impressions", "Link clicks"];
const CLUSTER_COLUMN = "Ad set";
/** The columns that {@link createAdReport} needs besides spend and impressions. */
export const REPORT_COLUMNS = [...FACTORS, CLUSTER_COLUMN, "Link clicks"];

const formatDecimal = (value: number, digitCount = 0): string =>
  value.toLocaleString("en-US", { minimumFractionDigits: digitCount, maximumFractionDigits: digitCount });
const escapeMarkdown = (text: string): string => text.replace(/[\\`*_[\]<>|~&]/g, "\\$&").replace(/\s+/g, " ");
const formatPValue = (pValue: number): string => (pValue < 0.001 ? "< 0.001" : formatDecimal(pValue, 3));

/** A Markdown table whose columns after the first are right-aligned. */
function formatTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const formatRow = (cells: readonly string[]): string => `|${cells.map(escapeMarkdown).join("|")}|`;
  return [formatRow(header), `|:-|${"-:|".repeat(header.length - 1)}`, ...rows.map(formatRow)].join("\n");
}

function formatTotals(ads: Table, factor: string): string {
  const rows = [...ads.sumBy(factor)].map((totals) => {
    const [spend, impressions, clicks] = TOTAL_COLUMNS.map((name) => Number(totals[name]));
    return [
      String(totals[factor]),
      ...[spend, impressions, clicks].map((total) => formatDecimal(total)),
      formatDecimal((1000 * spend) / impressions, 2),
      `${formatDecimal((100 * clicks) / impressions, 2)}%`,
      clicks > 0 ? formatDecimal(spend / clicks, 2) : "-",
    ];
  });
  return formatTable([factor, "Spend", "Impressions", "Link clicks", "CPM", "Click rate", "Cost per click"], rows);
}

function findLargestLevel(ads: Table, factor: string): string {
  const [totals] = ads.sumBy(factor).sortBy("Impressions", { descending: true });
  return String(totals[factor]);
}

function formatDifference({ estimate, lower, upper }: Term): string {
  const formatPercent = (logRatio: number): string =>
    Math.expm1(logRatio).toLocaleString("en-US", { style: "percent", signDisplay: "exceptZero" }).replace("-", "−");
  const interval = `(${formatPercent(lower)} to ${formatPercent(upper)})`;
  if (lower < 0 && upper > 0) return `is not clearly different ${interval}`;
  const percent = formatDecimal(100 * Math.abs(Math.expm1(estimate)));
  return `is **${percent}% ${estimate > 0 ? "higher" : "lower"}** ${interval}`;
}

/** Removes a prefix that all campaign names share, as in "Spring sale - Video". */
function shortenCampaignNames(ads: Table): Table {
  const names = Array.from(ads, (row) => String(row.Campaign).split(/ [-–|] /));
  const hasSharedPrefix = names.every((parts) => parts.length > 1 && parts[0] === names[0][0]);
  return hasSharedPrefix
    ? ads.withColumn(
        "Campaign",
        names.map((parts) => parts.slice(1).join(" – ")),
      )
    : ads;
}

function describeTotals(ads: Table): string {
  const [spend, impressions, clicks] = TOTAL_COLUMNS.map((name) =>
    ads.numbers(name).reduce((sum, value) => sum + value),
  );
  return `In the rows with at least 100 impressions, a spend of **${formatDecimal(spend)}** bought **${formatDecimal(impressions)} impressions** and **${formatDecimal(clicks)} link clicks**: a CPM (cost per 1,000 impressions) of ${formatDecimal((1000 * spend) / impressions, 2)} and a click rate of ${formatDecimal((100 * clicks) / impressions, 2)}%. Amounts are in the account's currency.`;
}

/** A finding on the level of `factor` whose CPM differs most clearly from the reference level's. */
function describeFactor(factor: string, referenceLevel: string, costModel: GlmModel, clickModel: GlmModel): string[] {
  const [costTerm] = costModel.terms
    .filter(({ name, statistic }) => name.startsWith(`${factor}=`) && Number.isFinite(statistic))
    .sort((first, second) => Math.abs(second.statistic) - Math.abs(first.statistic));
  const clickTerm = clickModel.terms.find(({ name }) => name === costTerm?.name);
  if (!clickTerm) return [];
  const [level, reference] = [costTerm.name.slice(factor.length + 1), referenceLevel].map(escapeMarkdown);
  return [
    `- **${factor}: ${level}, against ${reference}.** CPM ${formatDifference(costTerm)}. The click rate ${formatDifference(clickTerm)}.`,
  ];
}

function plotRatios(model: GlmModel, title: string): ReportItem {
  const terms = model.terms.map((term) => ({ ...term, name: term.name.replace("=", ": ") }));
  return plotCoefficients({ terms, level: model.level }, { title, exponentiate: true, width: 520 });
}

function describeIdentities(metrics: Table): ReportItem[] {
  const identities = findIdentities(metrics).filter(({ columns }) => columns.includes("CPM"));
  if (identities.length === 0) return [];
  return [
    `## Why the other metrics are left out
These relations hold in every row, up to rounding. A regression of CPM on such columns can fit almost perfectly, but it only repeats the definition of CPM.`,
    identities
      .map(({ expression }) => `- ${escapeMarkdown(expression.replaceAll("`", "").replaceAll(" * ", " × "))}`)
      .join("\n"),
  ];
}

/** The items of the report, for `toHtml`. `segmentedAds` has the export's metrics and {@link REPORT_COLUMNS}. */
export function createAdReport(segmentedAds: Table, source: string): ReportItem[] {
  const ads = shortenCampaignNames(segmentedAds);
  const factors = FACTORS.filter((factor) => ads.sumBy(factor).rows > 1);
  const referenceLevels = Object.fromEntries(factors.map((factor) => [factor, findLargestLevel(ads, factor)]));
  const options = { groups: CLUSTER_COLUMN, referenceLevels };
  const predictors = factors.join(" + ");
  const costModel = fitGlm(ads, `CPM ~ ${predictors}`, { ...options, family: "gamma", weights: "Impressions" });
  const clickModel = fitGlm(ads, `\`Link clicks\` ~ ${predictors} + offset(log(Impressions))`, {
    ...options,
    family: "poisson",
  });
  const clickTests = testTerms(clickModel);
  const testRows = testTerms(costModel).map(({ name, pValue }, index) => [
    name,
    formatPValue(pValue),
    formatPValue(clickTests[index].pValue),
  ]);
  const references = factors.map((factor) => `${factor.toLowerCase()} ${escapeMarkdown(referenceLevels[factor])}`);
  return [
    describeTotals(ads),
    "## Findings\nThe clearest difference in CPM for each factor, with the other factors held fixed. Parentheses give 95% intervals.",
    factors.flatMap((factor) => describeFactor(factor, referenceLevels[factor], costModel, clickModel)).join("\n"),
    "## Totals\nThese are unadjusted. A high CPM can still give a low cost per click where the click rate is high.",
    formatTotals(ads, "Age"),
    formatTotals(ads, "Campaign"),
    `## Adjusted comparisons
Each ratio compares a group with the one that had the most impressions: ${references.join("; ")}. A ratio of 2 means twice as high.`,
    plotRatios(costModel, "CPM, relative to the reference group"),
    plotRatios(clickModel, "Click rate, relative to the reference group"),
    "Each factor is also tested as a whole. A p-value below 0.05 is evidence that its groups differ.",
    formatTable(["Factor", "p-value for CPM", "p-value for click rate"], testRows),
    ...describeIdentities(ads),
    `## Method and limits
- CPM is fitted by Gamma regression weighted by impressions, and link clicks by Poisson regression per impression. Intervals and tests are clustered by ad set name (${costModel.groupCount} names).
- The data are ${escapeMarkdown(source)}. Rows with under 100 impressions or no spend are left out.
- The platform chose who saw each ad, and campaigns may have run at different times. The ratios are associations: moving budget may not reproduce them.`,
    ...[...costModel.warnings, ...clickModel.warnings].map((warning) => `- Warning: ${escapeMarkdown(warning)}`),
  ];
}
