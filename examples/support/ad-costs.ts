// The rows of the ad-cost study: a cleaned Facebook Ads Manager export, or a simulated one.
import { basename } from "node:path";
import { readCsv, Table } from "shrinkfit";

/** Ads Manager adds the currency or an explanation to some headers, and has changed their case over the years. */
const HEADER_PATTERNS = {
  Reach: /^reach$/i,
  Impressions: /^impressions$/i,
  Frequency: /^frequency$/i,
  "Amount spent": /^amount spent/i,
  "Link clicks": /^link clicks$/i,
  "Clicks (all)": /^clicks \(all\)$/i,
  "CTR (all)": /^ctr \(all\)$/i,
  "Cost per 1,000 reached": /^cost per 1,000 .*reached/i,
  "3-second video plays": /^3-second video (plays|views)$/i,
};

/** The headers of the text columns that describe a row's audience and campaign. */
const SEGMENT_HEADER_PATTERNS = {
  Age: /^age$/i,
  Gender: /^gender$/i,
  Campaign: /^campaign name$/i,
  "Ad set": /^ad set name$/i,
};

const SIMULATED_AGES = ["18-24", "25-34", "35-44", "45-54", "55-64"];

/** With fewer impressions than this, rounding to cents dominates CPM. */
const MIN_IMPRESSIONS = 100;

/** Simulates an export with synthetic values and effects. As in a real one, zeros are empty. */
export function simulateExport(rowCount = 800): Table {
  let state = 1;
  function sampleUniform(): number {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  }
  const sampleNormal = (): number =>
    Math.sqrt(-2 * Math.log(sampleUniform())) * Math.cos(2 * Math.PI * sampleUniform());
  const records = Array.from({ length: rowCount }, (_, row) => {
    const reach = Math.ceil(Math.exp(5.5 + 1.2 * sampleNormal()));
    const impressions = Math.round(reach * (1 + 0.4 * Math.exp(0.6 * sampleNormal())));
    const ageIndex = row % SIMULATED_AGES.length;
    const adSetIndex = Math.floor(row / 20);
    const latentQuality = sampleNormal() + 0.3 * (ageIndex - 2);
    const clicks = Math.round(impressions * 0.017 * Math.exp(0.5 * latentQuality));
    const amountSpent = Math.round(impressions * 2 * Math.exp(0.25 * latentQuality + 0.25 * sampleNormal())) / 100;
    return {
      "Campaign name": `Campaign ${(adSetIndex % 4) + 1}`,
      "Ad set name": `Ad set ${adSetIndex + 1}`,
      Age: SIMULATED_AGES[ageIndex],
      Gender: row % 2 ? "male" : "female",
      "Ad name": `Ad ${row + 1}`,
      Reach: reach,
      Impressions: impressions,
      Frequency: impressions / reach,
      "Amount spent (USD)": amountSpent,
      "CPM (cost per 1,000 impressions)": (1000 * amountSpent) / impressions,
      "Link clicks": Math.round(clicks * (0.2 + 0.4 * sampleUniform())) || null,
      "Clicks (all)": clicks,
      "CTR (all)": (100 * clicks) / impressions,
      "Cost per 1,000 people reached": (1000 * amountSpent) / reach,
      "3-second video plays": sampleUniform() < 0.5 ? Math.round(impressions * 0.4 * sampleUniform()) || null : null,
    };
  });
  return Table.fromRecords(records);
}

/** The usable rows of an export: CPM, and whichever of the study's metrics and segments it has, with empty counts as 0. */
function cleanExport(rawTable: Table): Table {
  const columns: Record<string, Float64Array> = {};
  for (const [name, headerPattern] of Object.entries(HEADER_PATTERNS)) {
    const matchingName = rawTable.names.find((candidate) => headerPattern.test(candidate));
    if (matchingName) columns[name] = rawTable.numbers(matchingName).map((value) => value || 0);
  }
  const { Impressions: impressions, "Amount spent": amountSpent } = columns;
  if (!impressions || !amountSpent) {
    throw new Error(
      `The export needs the English columns Impressions and Amount spent, but has: ${rawTable.names.join(", ")}`,
    );
  }
  const cpmColumnName = rawTable.names.find((name) => /^cpm\b/i.test(name));
  columns.CPM = cpmColumnName
    ? rawTable.numbers(cpmColumnName)
    : amountSpent.map((value, row) => (1000 * value) / impressions[row]);
  let table = Table.fromColumns(columns);
  for (const [name, headerPattern] of Object.entries(SEGMENT_HEADER_PATTERNS)) {
    const matchingName = rawTable.names.find((candidate) => headerPattern.test(candidate));
    if (matchingName)
      table = table.withColumn(
        name,
        Array.from(rawTable, (row) => String(row[matchingName] ?? "unknown")),
      );
  }
  return table.filter((_, row) => impressions[row] >= MIN_IMPRESSIONS && columns.CPM[row] > 0);
}

/**
 * The cleaned rows of the export at `path`, or of a simulated one, and a sentence that says which. `ads` has only the
 * metrics, and `segmentedAds` also has age, gender, campaign and ad set.
 */
export async function loadAdCosts(path?: string): Promise<{ ads: Table; segmentedAds: Table; source: string }> {
  const rawTable = path ? await readCsv(path) : simulateExport();
  const segmentedAds = cleanExport(rawTable);
  const ads = segmentedAds.select(segmentedAds.names.filter((name) => !(name in SEGMENT_HEADER_PATTERNS)));
  const origin = path ? basename(path) : "a SIMULATED export (pass the path of a real one to use that)";
  return { ads, segmentedAds, source: `${ads.rows} usable rows of ${rawTable.rows}, from ${origin}` };
}
