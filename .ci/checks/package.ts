// Packs the built package, lints the tarball, and uses it from a project outside the checkout on Node, Deno and Bun.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { withConsumerProject } from "../support/consumer-project.ts";

const BUN_PACKAGE = "bun@1.5.0";
const resolveExecutable = (name: string): string => resolve("node_modules/.bin", name);

withConsumerProject((runCommand, projectDirectory) => {
  // Without scripts, because the package is built already.
  const [{ filename, files, size }] = JSON.parse(runCommand("npm", "pack", resolve("."), "--json", "--ignore-scripts"));
  const unexpectedFiles = files.filter(
    ({ path }) => !/^(dist\/|(package\.json|README\.md|CHANGELOG\.md|LICENSE)$)/.test(path),
  );
  assert.deepEqual(unexpectedFiles, []);
  runCommand(resolveExecutable("publint"), "run", filename, "--strict");
  runCommand(resolveExecutable("attw"), filename);
  runCommand("npm", "publish", `./${filename}`, "--dry-run", "--loglevel=error");
  console.log(`The tarball has ${files.length} files in ${Math.round(size / 1000)} kB, and passes publint and attw.`);

  runCommand("npm", "install", `./${filename}`, BUN_PACKAGE, "--no-audit", "--no-fund");
  const { scripts } = JSON.parse(readFileSync(join(projectDirectory, "node_modules/shrinkfit/package.json"), "utf8"));
  for (const name of ["preinstall", "install", "postinstall", "prepare"])
    assert(!(name in scripts), `The tarball must have no install lifecycle script; got ${name}.`);
  const savedModel = runCommand(process.execPath, "smoke-test.mjs");
  assert.equal(JSON.parse(savedModel).kind, "penalized");
  assert.equal(
    runCommand(resolveExecutable("deno"), "run", "--no-prompt", "smoke-test.mjs"),
    savedModel,
    "Deno fits a different model from Node.",
  );
  assert.equal(
    runCommand(join(projectDirectory, "node_modules/.bin/bun"), "smoke-test.mjs"),
    savedModel,
    "Bun fits a different model from Node.",
  );
  console.log("Node, Deno with no permissions and Bun fit the same model, on threads.");

  runCommand(process.execPath, "module-interop.cjs");
  console.log("The ESM and CommonJS builds accept each other's objects.");

  runCommand(process.execPath, "--test", "example-package/contract.mjs");
  console.log("An estimator built on shrinkfit/authoring passes the contract suite.");

  const asyncModel = runCommand(process.execPath, "fit-async.mjs");
  assert.equal(JSON.parse(asyncModel).kind, "pipeline");
  assert.equal(runCommand(resolveExecutable("deno"), "run", "--no-prompt", "fit-async.mjs"), asyncModel);
  assert.equal(runCommand(join(projectDirectory, "node_modules/.bin/bun"), "fit-async.mjs"), asyncModel);
  console.log("fitAsync fits and aborts on Node, Deno and Bun.");

  runCommand(resolveExecutable("jest"));
  console.log("require works under Jest with its default configuration.");

  for (const name of ["type-test.mts", "type-test.cts"])
    copyFileSync(join(projectDirectory, "type-test.ts"), join(projectDirectory, name));
  const strictFlags = ["--noEmit", "--strict", "--exactOptionalPropertyTypes", "--noUncheckedIndexedAccess"];
  runCommand(
    process.execPath,
    resolve("node_modules/typescript/bin/tsc"),
    ...strictFlags,
    "--target",
    "esnext",
    "--module",
    "nodenext",
    "type-test.mts",
    "type-test.cts",
  );
  console.log("A strict project compiles against the declarations.");
});
