import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";

const PACKAGES =
  `r-base r-glmnet r-leaps r-pls r-lars r-car r-mass r-ranger r-sandwich r-jsonlite r-domc r-fixest r-statmod
  python scikit-learn statsmodels lightgbm py-xgboost=3.*=cpu* pandas`.split(/\s+/);

/** Peers whose dependencies conflict with the others'. A script whose name starts with a key runs in that environment. */
const SEPARATE_ENVIRONMENTS: Record<string, string[]> = {
  grpreg: ["r-base", "r-grpreg", "r-jsonlite"],
  glum: ["python=3.11", "glum"],
  catboost: ["catboost"],
};

/** Runs an R or Python script in the peer environment and returns its stdout. Installs it with micromamba on first use. */
export function runPeerScript(script: string, scriptArguments: readonly string[] = []): string {
  const environment = Object.keys(SEPARATE_ENVIRONMENTS).find((name) => basename(script).startsWith(name));
  const sharedPrefix = process.env.SHRINKFIT_PEERS ?? join(homedir(), ".cache", "shrinkfit", "peers");
  const prefix = environment ? join(sharedPrefix, "..", environment) : sharedPrefix;
  const interpreter = join(prefix, "bin", script.endsWith(".R") ? "Rscript" : "python");
  if (!existsSync(interpreter)) {
    const packages = environment ? SEPARATE_ENVIRONMENTS[environment] : PACKAGES;
    execFileSync("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", ...packages], {
      stdio: "inherit",
    });
  }
  // These two variables pin OpenBLAS to older, slower kernels, which would bias the comparison toward shrinkfit.
  const { OPENBLAS_CORETYPE: _coreType, OPENBLAS_L2_SIZE: _cacheSize, ...inheritedEnvironment } = process.env;
  return execFileSync(interpreter, [script, ...scriptArguments], {
    encoding: "utf8",
    env: { ...inheritedEnvironment, PYTHONDONTWRITEBYTECODE: "1" },
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: 2 ** 30,
  });
}
