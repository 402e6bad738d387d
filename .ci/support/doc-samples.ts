// Runs the code samples of a Markdown page against the built package. The page's ts blocks are concatenated in order
// into one program, and a block fenced as "ts no-run" is skipped.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempDisposableSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";

/** Blanks every line outside the samples, so that stack traces have the page's line numbers. */
function extractProgram(markdown: string): string {
  let openFence: string | undefined;
  const lines = markdown.split("\n").map((line) => {
    if (!line.trimStart().startsWith("```")) return openFence === "```ts" ? line : "";
    openFence = openFence === undefined ? line.trim() : undefined;
    return "";
  });
  return lines.join("\n");
}

/**
 * Runs the samples of `markdown`, the page at `path`, and returns whether they succeed. The working directory holds
 * symlinks to the project's files, so samples can read them and their output files are discarded.
 */
export function runSamples(path: string, markdown: string, { verbose = false } = {}): boolean {
  const program = extractProgram(markdown);
  if (program.trim() === "") return true;
  mkdirSync(".cache", { recursive: true });
  using directory = mkdtempDisposableSync(resolve(".cache/docs-"));
  for (const name of readdirSync(".")) {
    if (!name.startsWith(".") && name !== "package.json") symlinkSync(resolve(name), join(directory.path, name));
  }
  const programFile = `${basename(path)}.ts`;
  writeFileSync(join(directory.path, programFile), program);
  const { status, stdout } = spawnSync(process.execPath, [programFile], {
    cwd: directory.path,
    encoding: "utf8",
    stdio: ["ignore", verbose ? "inherit" : "pipe", "inherit"],
    maxBuffer: 2 ** 28,
    timeout: 300_000,
  });
  if (status !== 0 && stdout) console.log(stdout);
  console.log(`${path}: the samples ${status === 0 ? "pass" : "fail"}.`);
  return status === 0;
}
