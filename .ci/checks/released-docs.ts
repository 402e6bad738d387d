// Runs the code samples in the docs of release 0.1.0, unchanged, against the current build.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { runSamples } from "../support/doc-samples.ts";

const RELEASE_COMMIT = "5fe7c9e";
const runGit = (...gitArguments: string[]): string => execFileSync("git", gitArguments, { encoding: "utf8" });

const paths = runGit("ls-tree", "-r", "--name-only", RELEASE_COMMIT, "README.md", "docs").match(/^.*\.md$/gm);
assert(paths, `Commit ${RELEASE_COMMIT} has no Markdown pages.`);
const failingPaths = paths.filter((path) => !runSamples(path, runGit("show", `${RELEASE_COMMIT}:${path}`)));
assert.deepEqual(failingPaths, [], `Samples of commit ${RELEASE_COMMIT} fail in: ${failingPaths.join(", ")}`);
