// Every export has a doc comment, and the API reference matches those comments.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { findUndocumentedExports, REFERENCE_PATH, renderReferencePage } from "../../scripts/reference.ts";

assert.deepEqual(
  findUndocumentedExports(),
  [],
  `These exports have no doc comment: ${findUndocumentedExports().join(", ")}`,
);
assert(
  readFileSync(REFERENCE_PATH, "utf8") === renderReferencePage(),
  `${REFERENCE_PATH} is stale. Run: npm run reference`,
);
console.log(`${REFERENCE_PATH} is current.`);
