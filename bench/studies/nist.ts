// Correct digits on NIST's linear regression files: SHRINKFIT_DATA=<directory> node bench/studies/nist.ts
import { measureNistDigits, NIST_DIGITS } from "../../test/linear/nist.ts";

console.log("| File | Estimates | Standard errors | Required of estimates |\n|---|---|---|---|");
for (const [name, requiredDigits] of Object.entries(NIST_DIGITS)) {
  const { estimates, standardErrors } = measureNistDigits(name);
  console.log(`| ${name} | ${estimates.toFixed(1)} | ${standardErrors.toFixed(1)} | ${requiredDigits} |`);
}
