// Imports point to the same or a lower layer, and form no cycle.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const LAYERS = [
  ["core"],
  ["runtime"],
  ["linalg"],
  ["table"],
  ["stats"],
  ["formula"],
  ["model"],
  ["loss"],
  ["design"],
  ["optimize"],
  ["metrics", "validation", "preprocessing"],
  ["linear", "penalized"],
  ["trees"],
  ["inspection", "uncertainty"],
  ["io", "plot"],
  ["contract"],
  ["entries"],
  ["async", "index.ts"],
];

function getLayerIndex(file: string): number {
  const layer = LAYERS.findIndex((directories) => directories.includes(file.split("/")[0]));
  assert(layer >= 0, `${file} matches no entry of LAYERS`);
  return layer;
}

const violations: string[] = [];
const imports = new Map<string, string[]>();
for (const file of readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"))) {
  const matches = [...readFileSync(`src/${file}`, "utf8").matchAll(/from "(\.[^"]+?)(\.ts)?"/g)];
  const targets = matches.map(([, path]) => posix.join(posix.dirname(file), `${path}.ts`));
  for (const target of targets)
    if (getLayerIndex(target) > getLayerIndex(file)) violations.push(`${file} imports ${target}`);
  imports.set(file, targets);
}

assert(violations.length === 0, `Imports from a higher layer:\n${violations.join("\n")}`);

const acyclicFiles = new Set<string>();
function assertAcyclic(file: string, importChain: readonly string[]): void {
  assert(!importChain.includes(file), `Import cycle: ${[...importChain, file].join(" → ")}`);
  if (acyclicFiles.has(file)) return;
  for (const target of imports.get(file) ?? []) assertAcyclic(target, [...importChain, file]);
  acyclicFiles.add(file);
}
for (const file of imports.keys()) assertAcyclic(file, []);
console.log(`${imports.size} files respect the layer order.`);
