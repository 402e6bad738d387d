import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "tsup";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const subpaths = Object.keys(manifest.typesVersions["*"]);
const publicEntries = {
  index: "src/index.ts",
  ...Object.fromEntries(subpaths.map((name) => [name, `src/entries/${name}.ts`])),
};

// Bundlers retain all imports of a chunk when any of its exports is used. Each file that imports a dependency
// therefore gets its own chunk, so that the dependency is bundled only with that file.
const dependencyImportPattern = new RegExp(`from "(${Object.keys(manifest.dependencies).join("|")})[/"]`);
const isolatedEntries = Object.fromEntries(
  readdirSync("src", { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts") && dependencyImportPattern.test(readFileSync(`src/${file}`, "utf8")))
    .map((file) => [`internal/${file.replace(/\.ts$/, "")}`, `src/${file}`]),
);

export default defineConfig({
  // display.ts has top-level side effects, so it also needs its own chunk.
  entry: { ...publicEntries, ...isolatedEntries, "internal/core/display": "src/core/display.ts" },
  // Jest with its default configuration cannot require an ES module.
  format: ["esm", "cjs"],
  // The newest target for which esbuild lowers `using`, which older Safari versions cannot parse.
  target: "es2025",
  splitting: true,
  // Makes Rollup emit the CommonJS chunks. The default, Sucrase, reorders class field initializers.
  treeshake: true,
  // The Node build of this bundled package imports node:buffer, which a browser bundle cannot resolve.
  esbuildOptions(options) {
    options.alias = { "@exodus/bytes/encoding-browser.js": "./node_modules/@exodus/bytes/encoding-browser.browser.js" };
  },
  clean: true,
  silent: true,
  removeNodeProtocol: false,
});
