// Generates the loss ids and the kernel's dispatch from the functions in row-losses.ts and global-losses.ts of
// src/loss/kernel, so that the host and the kernels cannot disagree on an id and no loss can be left out of the dispatch.
import { readFileSync, writeFileSync } from "node:fs";

const ROW_SOURCE_FILE = "src/loss/kernel/row-losses.ts";
const GLOBAL_SOURCE_FILE = "src/loss/kernel/global-losses.ts";
const HEADER = `// Generated from ${ROW_SOURCE_FILE} and ${GLOBAL_SOURCE_FILE}\n`;

interface KernelLoss {
  readonly id: number;
  readonly functionName: string;
  readonly family: string;
  readonly link: string;
}

function readLosses(sourceFile: string, firstId: number): KernelLoss[] {
  const functionNames = readFileSync(sourceFile, "utf8").match(/(?<=^export function )\w+/gm) ?? [];
  return functionNames.map((functionName, index) => {
    const [, family, link] = functionName.match(/^evaluate([A-Z]\w+)([A-Z][a-z]+)Rows$/) ?? [];
    if (!family) throw new Error(`${sourceFile} exports ${functionName}; expected evaluate<Family><Link>Rows.`);
    return {
      id: firstId + index,
      functionName,
      family: family[0].toLowerCase() + family.slice(1),
      link: link.toLowerCase(),
    };
  });
}

function formatLossIds(allLosses: readonly KernelLoss[]): string {
  const families = Map.groupBy(allLosses, ({ family }) => family);
  const entries = Array.from(
    families,
    ([family, losses]) => `  ${family}: { ${losses.map(({ link, id }) => `${link}: ${id}`).join(", ")} },`,
  );
  return `${HEADER}
/** The distribution of y, which determines the loss and the model's type. */
export type Family = ${Array.from(families.keys(), (family) => `"${family}"`).join(" | ")};

/** The kernel id of each family and link. A family's first link is its default. */
export const LOSS_IDS = {
${entries.join("\n")}
} as const;
`;
}

function formatDispatch(rowLosses: readonly KernelLoss[], globalLosses: readonly KernelLoss[]): string {
  const cases = rowLosses.map(
    ({ id, functionName }) => `    case ${id}:
      for (let row = start; row < end; row += 2) {
        const losses = ${functionName}(rows, row);
        trainingLoss = addTrainingLosses(trainingLoss, rows, row, losses);
        validationLoss = addValidationLosses(validationLoss, rows, row, losses);
      }
      break;`,
  );
  for (const { id, functionName } of globalLosses) cases.push(`    case ${id}:\n      return ${functionName}(rows);`);
  const imports = Object.entries({
    "../../runtime/kernel/vectors": ["sumLanes"],
    "./global-losses": globalLosses.map(({ functionName }) => functionName),
    "./loss-rows": ["addTrainingLosses", "addValidationLosses", "LossRows"],
    "./row-losses": rowLosses.map(({ functionName }) => functionName),
  }).map(([path, names]) => `import { ${names.join(", ")} } from "${path}";`);
  return `${HEADER}${imports.join("\n")}

/**
 * Writes the derivatives of the rows from \`start\` to \`end\`, both even. A global loss ignores the range and
 * evaluates all rows, so call it once, after all scores are written.
 * Returns their weighted training loss in lane 0 and their weighted validation loss in lane 1.
 */
export function evaluateLossBlock(rows: LossRows, start: i32, end: i32): v128 {
  let trainingLoss = f64x2.splat(0);
  let validationLoss = trainingLoss;
  switch (rows.lossId) {
${cases.join("\n")}
    default:
      unreachable();
  }
  return f64x2(sumLanes(trainingLoss), sumLanes(validationLoss));
}
`;
}

/** Writes src/loss/loss-ids.generated.ts and src/loss/kernel/dispatch.generated.ts. */
export function generateLossDispatch(): void {
  const rowLosses = readLosses(ROW_SOURCE_FILE, 0);
  const globalLosses = readLosses(GLOBAL_SOURCE_FILE, rowLosses.length);
  writeFileSync("src/loss/loss-ids.generated.ts", formatLossIds([...rowLosses, ...globalLosses]));
  writeFileSync("src/loss/kernel/dispatch.generated.ts", formatDispatch(rowLosses, globalLosses));
}
