// Runs under Jest with its default configuration.
const { exports: subpaths } = require("shrinkfit/package.json");

test.each(Object.keys(subpaths))("requires %s", (subpath) => {
  expect(Object.keys(require(subpath.replace(".", "shrinkfit")))).not.toHaveLength(0);
});

test("fits, saves and loads a model", () => {
  const { fitLinearRegression, fitGbdtRegressor, loadModel } = require("shrinkfit");
  const x = { reach: Float64Array.of(1, 2, 4, 5) };
  const y = [3, 5, 9, 11];
  expect(loadModel(JSON.stringify(fitLinearRegression(x, y))).predict([{ reach: 10 }])[0]).toBeCloseTo(21, 10);
  expect(fitGbdtRegressor(x, y, { rounds: 2, minLeafRows: 1, threads: 2 }).predict(x)).toHaveLength(4);
});
