// Default forests beside scikit-learn's on real files, holding out every tenth row.
// SHRINKFIT_DATA=folder node bench/studies/forest-accuracy.ts [first held-out row, default 9]
import { fitRandomForestClassifier, fitRandomForestRegressor } from "shrinkfit";
import { compareOnRealFiles } from "../support/real-files.ts";

compareOnRealFiles({
  fitClassifier: fitRandomForestClassifier,
  fitRegressor: fitRandomForestRegressor,
  tunedProperty: "smoothing",
  peer: "scikit-learn",
  script: "bench/studies/forest-accuracy.py",
});
