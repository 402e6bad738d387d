import { readFileSync } from "node:fs";
import { fitLinearRegression } from "../../src/index.ts";
import { getRealDataPath } from "../support/real-data.ts";

/** The correct digits that each NIST file must reach: those of R's lm, and 7 on Filip, where lm drops a column. */
export const NIST_DIGITS = {
  Norris: 11.9,
  Pontius: 12,
  NoInt1: 14.5,
  NoInt2: 14.5,
  Filip: 7,
  Longley: 13.1,
  Wampler1: 9.2,
  Wampler2: 13.2,
  Wampler3: 9.4,
  Wampler4: 7.6,
  Wampler5: 5.6,
};

const parseNumbers = (line: string): number[] => line.trim().split(/\s+/).map(Number);
const countCorrectDigits = (actual: number, certifiedValue: number): number =>
  Math.min(15, -Math.log10(Math.abs(actual - certifiedValue) / (Math.abs(certifiedValue) || 1)));

/** The minimum correct digit count over a NIST file's estimates, and over its standard errors. */
export function measureNistDigits(name: string): { estimates: number; standardErrors: number } {
  const text = readFileSync(getRealDataPath(`nist-strd/${name}.dat`), "utf8");
  const certifiedValues = [...text.matchAll(/^ +B\d+ +([-\d].*)/gm)].map(([, values]) => parseNumbers(values));
  const rows = text.slice(text.lastIndexOf("Data:")).trim().split("\n").slice(1).map(parseNumbers);
  const hasIntercept = !name.startsWith("NoInt");
  const powers = certifiedValues.slice(Number(hasIntercept)).map((_, index) => index + 1);
  const x = rows.map(([, ...values]) => (values.length > 1 ? values : powers.map((power) => values[0] ** power)));
  const { terms } = fitLinearRegression(
    x,
    rows.map(([y]) => y),
    { intercept: hasIntercept },
  );
  return {
    estimates: Math.min(...terms.map((term, index) => countCorrectDigits(term.estimate, certifiedValues[index][0]))),
    standardErrors: Math.min(
      ...terms.map((term, index) => countCorrectDigits(term.standardError, certifiedValues[index][1])),
    ),
  };
}
