// Simulated ad impressions in the format of the Avazu click log: its 24 columns, about 155 bytes a row, sorted by
// hour over ten days, about 17% clicked. All values and effects are synthetic.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGenerator } from "../../test/support/random.ts";

const HEADER =
  "id,click,hour,C1,banner_pos,site_id,site_domain,site_category,app_id,app_domain,app_category," +
  "device_id,device_ip,device_model,device_type,device_conn_type,C14,C15,C16,C17,C18,C19,C20,C21\n";
const HOUR_COUNT = 240;
const CHUNK_ROWS = 1000;
const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

/** Adjacent cells of a row, their main effect on the click log-odds, and their latent factor for interactions. */
interface Level {
  readonly cells: string;
  readonly effect: number;
  readonly latentFactor: number;
}

/** Eight hexadecimal digits, distinct for each number. */
function toHexId(number: number): string {
  const product = Math.imul(number, 0x9e3779b1);
  const bits = product ^ (product >>> 15);
  return (
    HEX_PAIRS[bits >>> 24] + HEX_PAIRS[(bits >>> 16) & 255] + HEX_PAIRS[(bits >>> 8) & 255] + HEX_PAIRS[bits & 255]
  );
}

/** Yields the CSV text of `rowCount` impressions in chunks. Each seed is another sample from the same population. */
export function* simulateClicks(rowCount: number, seed = 1): Generator<string> {
  const populationRandom = createGenerator(0);
  const { uniform } = createGenerator(seed);
  let lastId = 0;

  /** Returns a sampler over `levelCount` levels with probability proportional to (rank + 1) ** -exponent. */
  function createZipfSampler(
    levelCount: number,
    exponent: number,
    effectStandardDeviation: number,
    createCells: (rank: number) => readonly (string | number | Level)[],
  ) {
    const levels = Array.from({ length: levelCount }, (_, rank): Level => {
      const components = createCells(rank);
      const inheritedEffect = components.reduce(
        (sum: number, component) => sum + (typeof component === "object" ? component.effect : 0),
        0,
      );
      const text = components
        .map((component) => (typeof component === "object" ? component.cells : component))
        .join(",");
      // The most frequent level has zero effect, which keeps the overall rate stable.
      return {
        cells: text,
        effect: inheritedEffect + (rank ? effectStandardDeviation * populationRandom.normal() : 0),
        latentFactor: populationRandom.normal(),
      };
    });
    const weightSum = levels.reduce((sum, _, rank) => sum + (rank + 1) ** -exponent, 0);
    const samplingTable = levels.flatMap((level, rank) =>
      new Array<Level>(Math.ceil((2 ** 16 * (rank + 1) ** -exponent) / weightSum)).fill(level),
    );
    return (sampleUniform = populationRandom.uniform): Level =>
      samplingTable[Math.floor(sampleUniform() * samplingTable.length)];
  }
  const createId = (): string => toHexId(++lastId);
  const createIdSampler = (levelCount: number, exponent: number, effectStandardDeviation: number) =>
    createZipfSampler(levelCount, exponent, effectStandardDeviation, () => [createId()]);
  const createCodeSampler = (values: readonly (number | string)[], exponent: number) =>
    createZipfSampler(values.length, exponent, 0.2, (rank) => [values[rank]]);
  const createRange = (first: number, count: number): number[] =>
    Array.from({ length: count }, (_, index) => first + index);

  const [sampleSiteDomain, sampleSiteCategory, sampleAppDomain, sampleAppCategory] = [
    createIdSampler(3000, 0.5, 0.2),
    createIdSampler(24, 1.5, 0.3),
    createIdSampler(300, 1, 0.2),
    createIdSampler(30, 1.5, 0.3),
  ];
  const [sampleDeviceType, sampleAdSize, sampleC18] = [
    createCodeSampler([1, 0, 4, 5], 4),
    createCodeSampler(["320,50", "300,250", "300,50", "216,36", "728,90"], 4),
    createCodeSampler([0, 3, 2, 1], 1),
  ];
  const [sampleC19, sampleC21] = [
    createCodeSampler(createRange(33, 66), 1.3),
    createCodeSampler(createRange(13, 60), 1),
  ];
  const sampleCampaign = createZipfSampler(420, 0.8, 0.25, (rank) => [
    sampleAdSize(),
    1700 + rank,
    sampleC18(),
    sampleC19(),
  ]);
  const samplePlacement = createZipfSampler(14, 2.5, 0.2, (rank) => [
    [1005, 1002, 1010, 1012, 1007, 1001, 1008][rank >> 1],
    rank % 2,
  ]);
  const sampleSite = createZipfSampler(3500, 1.3, 0.45, () => [createId(), sampleSiteDomain(), sampleSiteCategory()]);
  const sampleApp = createZipfSampler(4000, 1.7, 0.45, () => [createId(), sampleAppDomain(), sampleAppCategory()]);
  const sampleDeviceModel = createZipfSampler(6000, 0.9, 0.2, () => [createId(), sampleDeviceType()]);
  const sampleConnection = createCodeSampler([0, 2, 3, 5], 3);
  const sampleAd = createZipfSampler(2500, 0.8, 0.15, (rank) => [15700 + rank, sampleCampaign()]);
  const sampleAudience = createZipfSampler(600, 1.3, 0.1, (rank) => [
    rank % 4 ? 100000 + (rank % 170) : -1,
    sampleC21(),
  ]);
  const hours = createRange(0, HOUR_COUNT).map((hour) => ({
    cells: String(14102100 + 100 * Math.floor(hour / 24) + (hour % 24)),
    effect: 0.1 * Math.sin((2 * Math.PI * hour) / 24) + (hour >= 96 && hour < 144 ? 0.1 : 0),
  }));

  yield HEADER;
  for (let start = 0; start < rowCount; start += CHUNK_ROWS) {
    let chunk = "";
    for (let row = start; row < Math.min(rowCount, start + CHUNK_ROWS); row++) {
      const hour = hours[Math.floor((row / rowCount) * HOUR_COUNT)];
      const [placement, site, app, device, connection, ad, audience] = [
        samplePlacement,
        sampleSite,
        sampleApp,
        sampleDeviceModel,
        sampleConnection,
        sampleAd,
        sampleAudience,
      ].map((sampleLevel) => sampleLevel(uniform));
      const mainEffects =
        hour.effect +
        placement.effect +
        site.effect +
        app.effect +
        device.effect +
        connection.effect +
        ad.effect +
        audience.effect;
      const interactions = 0.25 * (site.latentFactor * audience.latentFactor + app.latentFactor * ad.latentFactor);
      const click = uniform() * (1 + Math.exp(1.65 - mainEffects - interactions)) < 1 ? 1 : 0;
      const id = `${1 + Math.floor(uniform() * 18)}${1e8 + Math.floor(uniform() * 9e8)}${1e8 + (row % 9e8)}`;
      const deviceId = uniform() < 0.83 ? "a99f214a" : toHexId(1e8 + Math.floor(3e6 * uniform() ** 3));
      const deviceIp = toHexId(2e8 + Math.floor(7e6 * uniform() ** 5));
      chunk += `${id},${click},${hour.cells},${placement.cells},${site.cells},${app.cells},${deviceId},${deviceIp},${device.cells},${connection.cells},${ad.cells},${audience.cells}\n`;
    }
    yield chunk;
  }
}

/** Writes a file of `rowCount` simulated impressions. */
export function writeClicks(path: string, rowCount: number, seed = 1): Promise<void> {
  return pipeline(simulateClicks(rowCount, seed), createWriteStream(path));
}
