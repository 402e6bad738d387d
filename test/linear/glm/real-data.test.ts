import { it } from "vitest";
import { fitGlm, readCsv } from "../../../src/index.ts";
import { expectRelativelyClose } from "../../support/assertions.ts";
import { getRealDataPath, hasRealData } from "../../support/real-data.ts";
import reference from "./fixtures/ads.json" with { type: "json" };

it.runIf(hasRealData).each(["binomial", "negativeBinomial", "gamma", "tweedie"] as const)(
  "equals R's %s fit and clustered errors on an Ads Manager export",
  async (family) => {
    const table = await readCsv(getRealDataPath("ads/gwwc_text_breakdown.csv"));
    const ads = table.filter((row) => Number(row.Impressions) >= 100 && Number(row["Amount spent (USD)"]) > 0);
    const impressions = ads.numbers("Impressions");
    const y = ads.numbers(family === "gamma" ? "CPM (cost per 1,000 impressions)" : "Clicks (all)");
    const exposure = { offset: family === "gamma" ? undefined : impressions.map(Math.log) };
    const options = family === "binomial" ? ({ trialCounts: impressions, dispersion: "estimate" } as const) : exposure;
    const x = ads.select(["Age", "Gender", "Frequency"]);
    const { terms, deviance } = fitGlm(x, y, { family, ...options });
    const clustered = fitGlm(x, y, {
      family,
      ...options,
      robust: "HC1",
      groups: ads.column("Ad Set Name") as string[],
    });
    const standardErrors = [...terms, ...clustered.terms].map((term) => term.standardError);
    expectRelativelyClose(
      [...terms.map((term) => term.estimate), ...standardErrors, deviance],
      reference[family],
      1e-6,
    );
  },
);
