// Runs the tests on bounds-checked kernels, after verifying that deliberate overruns trap. Arguments go to Vitest.
import { execFileSync } from "node:child_process";

/** Instrumented kernels are many times slower. The contract suites and real files repeat the other tests' kernels. */
const VITEST_FLAGS = [
  "--reporter=dot",
  "--testTimeout=900000",
  "--exclude=**/*contract.test.ts",
  "--exclude=**/real-data.test.ts",
];

function runNode(nodeArguments: string[], hasBoundsChecks: boolean): void {
  const env = { ...process.env, SHRINKFIT_DATA: undefined, KERNEL_BOUNDS_CHECKS: hasBoundsChecks ? "1" : "0" };
  execFileSync(process.execPath, nodeArguments, { env, stdio: "inherit" });
}

try {
  runNode(["scripts/build-kernels.ts"], true);
  runNode([".ci/support/invalid-accesses.ts"], true);
  runNode(["node_modules/vitest/vitest.mjs", "run", ...VITEST_FLAGS, ...process.argv.slice(2)], true);
} finally {
  runNode(["scripts/build-kernels.ts"], false);
}
