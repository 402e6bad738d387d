// Runs the code samples of the README and the docs, and checks their links. Pass page paths to run only their samples.
import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { runSamples } from "../support/doc-samples.ts";

function findBrokenLinks(path: string, markdown: string): string[] {
  const prose = markdown.replace(/```[\s\S]*?```|`[^`\n]*`/g, "");
  const targets = [...prose.matchAll(/\]\((?!\w+:)([^)#\s]+)[^)]*\)/g)].map(([, target]) => target);
  return targets.filter((target) => !existsSync(join(dirname(path), target)));
}

const requestedPaths = process.argv.slice(2);
const isFullRun = requestedPaths.length === 0;
const failures: string[] = [];
for (const path of isFullRun ? globSync(["README.md", "docs/*.md"]).sort() : requestedPaths) {
  const markdown = readFileSync(path, "utf8");
  // Only a full run checks links, because a page may be written before its link targets.
  if (isFullRun) failures.push(...findBrokenLinks(path, markdown).map((link) => `${path} has a broken link: ${link}`));
  if (!runSamples(path, markdown, { verbose: !isFullRun })) failures.push(`${path} has a failing sample`);
}
assert(failures.length === 0, failures.join("\n"));
