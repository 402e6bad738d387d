// Process-level behavior. These tests run the built package.
import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";

/** An expression that fits on threads, in an arena large enough to be released later, and yields the saved model. */
const FIT_EXPRESSION = `import("shrinkfit").then(({ fitGbdtRegressor }) => {
  const x = { a: Float64Array.from({ length: 1.5e6 }, (_, row) => row % 97) };
  return JSON.stringify(fitGbdtRegressor(x, x.a, { rounds: 2, threads: 3 }));
})`;

/** Runs `program` in a child process and returns its stdout. Throws unless it exits before the timeout. */
function runProgram(program: string, ...flags: string[]): string {
  return execFileSync(process.execPath, [...flags, "--eval", program], { encoding: "utf8", timeout: 100_000 });
}

it("leaves no handle that keeps the process alive", () => {
  const program = `${FIT_EXPRESSION}.then(() => setImmediate(() => console.log(process.getActiveResourcesInfo())))`;
  expect(runProgram(program, "--input-type=module")).not.toMatch(/Timeout|MessagePort|Worker/);
});

it("fits the same model inside user-created workers, which then exit", () => {
  const workerSource = `${FIT_EXPRESSION}.then((saved) => require("node:worker_threads").parentPort.postMessage(saved))`;
  const startWorkerSource = `new worker_threads.Worker(${JSON.stringify(workerSource)}, { eval: true }).on("message", console.log)`;
  const lines = runProgram(`${startWorkerSource}; ${startWorkerSource}; ${FIT_EXPRESSION}.then(console.log)`)
    .trim()
    .split("\n");
  expect(JSON.parse(lines[0]).kind).toMatch(/gbdt/);
  expect(lines).toEqual([lines[0], lines[0], lines[0]]);
});
