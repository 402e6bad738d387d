import { writeFileSync } from "node:fs";
import { REFERENCE_PATH, renderReferencePage } from "./reference.ts";

writeFileSync(REFERENCE_PATH, renderReferencePage());
