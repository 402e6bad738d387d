import { execFileSync } from "node:child_process";

/**
 * Runs an async function in a new Node process with default flags, and returns its result, its duration and the
 * process's peak memory. `task` is serialized as source text, so it can use only its arguments.
 */
export function runInFreshProcess<Argument, Result>(
  task: (shrinkfit: typeof import("shrinkfit"), argument: Argument) => Promise<Result>,
  argument: Argument,
): { result: Result; seconds: number; megabytes: number } {
  const source = `
    import * as shrinkfit from "shrinkfit";
    const start = performance.now();
    const result = await (${task})(shrinkfit, ${JSON.stringify(argument)});
    const seconds = (performance.now() - start) / 1000;
    console.log(JSON.stringify({ result, seconds, megabytes: Math.round(process.resourceUsage().maxRSS * 1024 / 1e6) }));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "--eval", source], { encoding: "utf8" }));
}
