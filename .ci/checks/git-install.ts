// Installs the last commit from git into a project outside the checkout, which builds it, and runs the smoke test.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { withConsumerProject } from "../support/consumer-project.ts";

withConsumerProject((runCommand) => {
  runCommand("npm", "install", `git+${pathToFileURL(".")}`, "--allow-git=root", "--no-audit", "--no-fund");
  assert.equal(JSON.parse(runCommand(process.execPath, "smoke-test.mjs")).kind, "penalized");
});
console.log("An install from git builds the package and runs the smoke test.");
