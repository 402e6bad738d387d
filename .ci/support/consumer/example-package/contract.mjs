import assert from "node:assert/strict";
import { test } from "node:test";
import { createContractTests } from "shrinkfit/authoring";
import { fitMean, loaders } from "./index.mjs";

const contract = { target: "numbers", convex: {}, loaders };
for (const { name, run } of createContractTests(fitMean, contract)) test(name, run);

test("the contract fails for an estimator that ignores weights", () => {
  const tests = createContractTests((x, y) => fitMean(x, y), contract).filter(({ name }) => name.includes("weight"));
  assert.equal(tests.length, 2);
  for (const { run } of tests) assert.throws(run, /Contract violation/);
});
