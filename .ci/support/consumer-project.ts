import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";

/** Runs a program in the consumer project and returns its stdout. */
export type RunCommand = (program: string, ...args: string[]) => string;

/** Runs `callback` on a new project outside the checkout, with the files of ./consumer and no dependencies. */
export function withConsumerProject(callback: (runCommand: RunCommand, projectDirectory: string) => void): void {
  const projectDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-user-"));
  // These inherited variables would make npm resolve to the checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_config_local_prefix|npm_package_|NODE_OPTIONS)/.test(name)),
  );
  try {
    writeFileSync(join(projectDirectory, "package.json"), '{ "private": true }');
    cpSync(".ci/support/consumer", projectDirectory, { recursive: true });
    buildSync({
      entryPoints: [".ci/support/consumer/smoke-test.ts"],
      outfile: join(projectDirectory, "smoke-test.mjs"),
      bundle: true,
      packages: "external",
      format: "esm",
    });
    callback(
      (program, ...args) => execFileSync(program, args, { cwd: projectDirectory, env, encoding: "utf8" }),
      projectDirectory,
    );
  } finally {
    rmSync(projectDirectory, { recursive: true });
  }
}
