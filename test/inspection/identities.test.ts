import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { findIdentities, readCsv } from "../../src/index.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { getRealDataPath, hasRealData } from "../support/real-data.ts";

const roundTo = (decimalCount, value) => Number(value.toFixed(decimalCount));
const findExpressions = (x) => findIdentities(x).map(({ expression }) => expression);

function createRecords(rowCount, seed, createRecord) {
  const random = createGenerator(seed);
  return Array.from({ length: rowCount }, (_, row) => createRecord(random, row));
}

describe("findIdentities", () => {
  it("finds the ratios of an ad export, and the ones they imply, despite rounding and undefined ratios", () => {
    const records = createRecords(500, 1, ({ uniform, normal }, row) => {
      const reach = row % 50 === 0 ? 0 : Math.ceil(Math.exp(5 + 2 * normal()));
      const impressions = Math.round(reach * (1 + 2 * uniform()));
      const spend = (impressions * Math.exp(2 + normal() / 2)) / 1000;
      return {
        campaign: `c${row % 3}`,
        reach,
        impressions,
        spend: roundTo(2, spend),
        frequency: roundTo(4, impressions / reach),
        "cost per mille": roundTo(4, (1000 * spend) / reach),
        cpm: roundTo(4, (1000 * spend) / impressions),
        noise: normal(),
      };
    });
    expect(
      findIdentities(records)
        .map(({ columns }) => columns.toSorted().join())
        .sort(),
    ).toEqual([
      "cost per mille,cpm,frequency",
      "cost per mille,reach,spend",
      "cpm,impressions,spend",
      "frequency,impressions,reach",
    ]);
    expect(findExpressions(records)).toEqual(
      expect.arrayContaining(["frequency = impressions / reach", "cpm = `cost per mille` / frequency"]),
    );
  });

  it("solves a sum for its total, and skips the rows with a missing value", () => {
    const records = createRecords(200, 2, ({ uniform }, row) => {
      const [likes, shares, comments] = [300, 40, 20].map((limit) => Math.floor(limit * uniform()));
      return { total: likes + shares + comments, likes, comments, shares: row % 20 === 0 ? null : shares };
    });
    expect([...findIdentities(records)]).toEqual([
      {
        columns: ["total", "likes", "comments", "shares"],
        expression: "total = likes + comments + shares",
        maxError: 0,
        rowCount: 190,
      },
    ]);
  });

  it.each([
    ["y = 1.8 * a + 32", (a) => roundTo(1, 1.8 * a + 32)],
    ["y = 0.9137 * a", (a) => roundTo(2, 0.9137 * a)],
    ["y = 703 * a / b^2", (a, b) => Number(((703 * a) / b ** 2).toPrecision(6))],
    ["y = -2 * a * b", (a, b) => -2 * a * b],
    ["y = a * b", (a, b) => Math.fround(a * b)],
    ["y = 1000 * a / b", (a, b) => Math.round((1000 * a) / b)],
  ])("finds %s", (expression, computeY) => {
    const records = createRecords(300, 3, ({ uniform }) => {
      const [a, b] = [Math.ceil(5000 * uniform()) - 1000, 10 + Math.ceil(90 * uniform())];
      return { a, b, y: computeY(a, b) };
    });
    expect(findExpressions(records)).toEqual([expression]);
  });

  it("rejects a relation that one row outside the sample violates", () => {
    const records = createRecords(6000, 4, ({ normal }) => ({ a: normal(), b: normal() }));
    const addSum = (violatingRow) =>
      records.map(({ a, b }, row) => ({ a, b, sum: a + b + (row === violatingRow ? 1e-6 : 0) }));
    expect([findExpressions(addSum(-1)), findExpressions(addSum(4001))]).toEqual([["sum = a + b"], []]);
  });

  it("reports nothing for noisy, coarse, sparse or nearly equal columns", () =>
    fc.assert(
      fc.property(fc.nat(), fc.constantFrom(3, 8, 15, 40, 400), (seed, rowCount) => {
        const records = createRecords(rowCount, seed, ({ uniform, normal }) => {
          const [latent, clicks] = [normal(), Math.ceil(Math.exp(3 + 2 * normal()))];
          const drawColumns = (index) => [
            [`correlated${index}`, roundTo(3, latent + 0.02 * normal())],
            [`rating${index}`, Math.ceil(5 * uniform())],
            [`rare${index}`, uniform() < 0.02 ? Math.ceil(1000 * uniform()) : 0],
            [`skewed${index}`, roundTo(1, Math.exp(3 * normal()))],
          ];
          const uniqueClicks = clicks - Number(uniform() < 0.5);
          return { clicks, uniqueClicks, constant: 7, ...Object.fromEntries([0, 1, 2, 3].flatMap(drawColumns)) };
        });
        expect(findExpressions(records)).toEqual([]);
      }),
      { numRuns: 25 },
    ));

  it("rejects more than 200 numeric columns", () =>
    expectShrinkfitError(() => findIdentities([Array(201).fill(1)]), "TOO_LARGE", "got 201"));

  it.skipIf(!hasRealData)("finds the published identities of two real exports", async () => {
    const ads = await readCsv(getRealDataPath("ads/gwwc_text_breakdown.csv"));
    expect(findIdentities(ads).map(({ columns }) => columns.toSorted())).toContainEqual([
      "CPM (cost per 1,000 impressions)",
      "Cost per 1,000 people reached",
      "Frequency",
    ]);
    const posts = await readCsv(getRealDataPath("ads/dataset_Facebook.csv"));
    expect(findExpressions(posts)).toEqual(["`Total Interactions` = comment + like + share"]);
  });
});
