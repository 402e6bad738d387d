// Fits an elastic net with the installed package and prints the saved model. It needs no Deno permission.
import assert from "node:assert/strict";
import { fitElasticNet, loadModel, parseCsv } from "shrinkfit";
import { usesWorkerThreads } from "../../../test/support/worker-usage.ts";

const COLUMN_COUNT = 60;
let randomState = 1;
function nextRandom(): number {
  randomState = (randomState * 48_271) % 2_147_483_647;
  return randomState / 2_147_483_647;
}

const lines = Array.from({ length: 40_000 }, (_, rowIndex) => {
  const values = Array.from({ length: COLUMN_COUNT }, () => Math.round(1000 * nextRandom()) / 1000);
  const isFeed = rowIndex % 3 === 0;
  return [3 * values[0] - 2 * values[1] + Number(isFeed) + nextRandom(), isFeed ? "feed" : "story", ...values].join();
});
const header = ["cpm", "placement", ...Array.from({ length: COLUMN_COUNT }, (_, columnIndex) => `x${columnIndex}`)];
const ads = parseCsv([header.join(), ...lines].join("\n"));

const model = fitElasticNet(ads, "cpm");
const getCoefficient = (name: string): number => model.coefficients[model.featureNames.indexOf(name)];
assert(Math.abs(getCoefficient("x0") - 3) < 0.05 && Math.abs(getCoefficient("x1") + 2) < 0.05, String(model));

assert(
  usesWorkerThreads(() => fitElasticNet(ads, "cpm", { threads: 2 })),
  "No task ran on another thread.",
);

const saved = JSON.stringify(model);
assert.equal(JSON.stringify(fitElasticNet(ads, "cpm", { threads: 1 })), saved);
assert.deepEqual(loadModel(saved).predict(ads), model.predict(ads));
console.log(saved);
