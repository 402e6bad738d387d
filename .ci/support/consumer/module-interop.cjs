// Loads the CommonJS and the ESM build in one process, and passes objects between them.
const assert = require("node:assert/strict");
const { writeFileSync } = require("node:fs");
const { exports: subpaths } = require("shrinkfit/package.json");

async function assertInterop(producer, consumer) {
  const table = await producer.readCsv("ads.csv");
  const matrix = producer.Matrix.fromRows([[1], [2], [4]]);
  const cscArrays = { rows: 3, columns: 1, columnStarts: [0, 3], rowIndices: [0, 1, 2], values: [1, 2, 4] };
  const sparse = producer.SparseMatrix.fromCsc(cscArrays);
  assert(
    table instanceof consumer.Table && matrix instanceof consumer.Matrix && sparse instanceof consumer.SparseMatrix,
  );
  assert(!(table instanceof consumer.Matrix));
  assert.throws(() => producer.fitLasso(table, "absent"), consumer.ShrinkfitError);
  for (const x of [table.select(["reach"]), matrix, sparse]) {
    assert(Math.abs(consumer.fitLinearRegression(x, [3, 5, 9]).coefficients[0] - 2) < 1e-12);
  }

  const estimator = consumer.pipeline([producer.standardScaler()], producer.fitLinearRegression);
  const model = estimator(table, "cpm");
  assert.deepEqual(consumer.loadModel(model.toJSON()).predict(table), model.predict(table));
  const regression = producer.fitLinearRegression(table, "cpm");
  assert.equal(consumer.influence(regression, table, "cpm").leverage.length, 3);
  assert.match(String(consumer.regressionTable({ regression })), /reach/);
  const boosted = producer.fitGbdtRegressor(table, "cpm", { rounds: 2, minLeafRows: 1 });
  assert.equal(consumer.exportLightGbm(boosted), producer.exportLightGbm(boosted));
}

async function main() {
  writeFileSync("ads.csv", "reach,cpm\n1,3\n2,6\n4,9\n");
  const [commonJsBuild, esmBuild] = [require("shrinkfit"), await import("shrinkfit")];
  assert.notEqual(commonJsBuild.fitLasso, esmBuild.fitLasso);
  await assertInterop(commonJsBuild, esmBuild);
  await assertInterop(esmBuild, commonJsBuild);

  for (const subpath of Object.keys(subpaths).filter((name) => !name.endsWith(".json"))) {
    const name = subpath.replace(".", "shrinkfit");
    const exported = Object.entries(await import(name));
    assert.deepEqual(Object.keys(require(name)).sort(), exported.map(([key]) => key).sort());
    // The root does not re-export these.
    if (subpath === "./plot" || subpath === "./authoring") continue;
    for (const [key, value] of exported)
      assert(value === esmBuild[key] && require(name)[key] === commonJsBuild[key], key);
  }

  const { plotHistogram, toSvg } = require("shrinkfit/plot");
  await assert.rejects(toSvg(plotHistogram([{ cpm: 1 }], "cpm")), /npm install vega/);
}

main();
