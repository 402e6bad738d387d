// Emits declarations to dist/types as CommonJS, which both module formats can import, and writes an ESM and a CommonJS
// declaration file that re-exports each entry point. tsup cannot emit them: TypeScript 7 has no compiler API.
import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";

// By path, because a dependency of @typescript/typescript6 also installs node_modules/.bin/tsc.
const compilerPath = "node_modules/typescript/bin/tsc";
const flags = "--noEmit false --incremental false --tsBuildInfoFile null --declaration --emitDeclarationOnly";
execFileSync(process.execPath, [compilerPath, ...flags.split(" "), "--rootDir", "src", "--outDir", "dist/types"], {
  stdio: "inherit",
});
writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');

for (const entry of ["index", ...readdirSync("src/entries").map((file) => `entries/${basename(file, ".ts")}`)]) {
  for (const extension of ["d.ts", "d.cts"])
    writeFileSync(`dist/${basename(entry)}.${extension}`, `export * from "./types/${entry}.js";\n`);
}
