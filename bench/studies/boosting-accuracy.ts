// Default boosting beside default LightGBM on real files, holding out every tenth row.
// SHRINKFIT_DATA=folder node bench/studies/boosting-accuracy.ts [first held-out row, default 9]
import { fitGbdtClassifier, fitGbdtRegressor } from "shrinkfit";
import { compareOnRealFiles } from "../support/real-files.ts";

compareOnRealFiles({
  fitClassifier: fitGbdtClassifier,
  fitRegressor: fitGbdtRegressor,
  tunedProperty: "rounds",
  peer: "LightGBM",
  script: "bench/studies/boosting-accuracy.py",
});
