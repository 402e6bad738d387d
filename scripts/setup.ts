// Installs the locked dependencies if node_modules is missing. It runs first, so it imports only Node's own modules.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules")) execSync("npm ci --ignore-scripts --no-audit --no-fund", { stdio: "inherit" });
