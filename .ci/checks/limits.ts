// Inputs beyond the documented limits are rejected before any work, and costly ones within them finish. The cases run
// under memory and CPU time limits, so a case that does needless work is killed or fails to allocate.
import { execFileSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { costlyCases } from "../support/costly-inputs.ts";

/** V8 reserves a code range of this size for each thread, and the data limit counts it. */
const CODE_RANGE_KIB = 512 * 1024;

function runWithLimits(dataKib: number, cpuSeconds: number, ...nodeArguments: string[]): void {
  const limits = `ulimit -d ${dataKib + CODE_RANGE_KIB * availableParallelism()} -t ${cpuSeconds}`;
  execFileSync("bash", ["-c", `${limits}; exec "$@"`, "bash", process.execPath, ...nodeArguments], {
    stdio: "inherit",
  });
}

runWithLimits(1_000_000, 20, ".ci/support/oversized-inputs.ts");
for (const name of Object.keys(costlyCases)) {
  runWithLimits(2_000_000, 60, ".ci/support/costly-inputs.ts", name);
  console.log(`${name}: within the limits`);
}
