// Generates one Markdown page from the public exports and their doc comments.
import { readFileSync } from "node:fs";
import ts from "@typescript/typescript6";

/** The output path of the page. */
export const REFERENCE_PATH = "docs/reference.md";

interface PublicExport {
  readonly name: string;
  readonly symbol: ts.Symbol;
  readonly entry: string;
}

const subpaths = Object.keys(JSON.parse(readFileSync("package.json", "utf8")).typesVersions["*"]);
// The root comes last, and so lists only what no subpath has.
const entries = new Map(subpaths.map((name) => [`shrinkfit/${name}`, `src/entries/${name}.ts`]));
entries.set("shrinkfit", "src/index.ts");
const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile("tsconfig.json", ts.sys.readFile).config,
  ts.sys,
  ".",
);
const program = ts.createProgram([...entries.values()], options);
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });

const exportsBySymbol = new Map<ts.Symbol, PublicExport>();
for (const [entry, path] of entries) {
  const module = checker.getSymbolAtLocation(program.getSourceFile(path) as ts.SourceFile) as ts.Symbol;
  for (const alias of checker.getExportsOfModule(module)) {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    if (!exportsBySymbol.has(symbol)) exportsBySymbol.set(symbol, { name: alias.name, symbol, entry });
  }
}

const isValue = ({ symbol }: PublicExport): boolean => Boolean(symbol.flags & ts.SymbolFlags.Value);
const sortedExports = [...entries.keys()].flatMap((entry) =>
  [...exportsBySymbol.values()]
    .filter((item) => item.entry === entry)
    .sort((first, second) => Number(isValue(second)) - Number(isValue(first)) || (first.name < second.name ? -1 : 1)),
);

/** Anchors are in lower case, so `pipeline` and `Pipeline` share one, and the second gets a numeric suffix. */
function formatLink(name: string): string {
  const anchorCollisions = sortedExports.filter((item) => item.name.toLowerCase() === name.toLowerCase());
  const collisionIndex = anchorCollisions.findIndex((item) => item.name === name);
  return collisionIndex < 0
    ? `\`${name}\``
    : `[\`${name}\`](#${name.toLowerCase()}${collisionIndex > 0 ? `-${collisionIndex}` : ""})`;
}

function getDocComment(symbol: ts.Symbol): string {
  const text = ts.displayPartsToString(symbol.getDocumentationComment(checker));
  return text.replace(/\{@link (\w+)\s*\}/g, (_, name) => formatLink(name)).trim();
}

function collapseWhitespace(text: string): string {
  return text.replace(/\s+/g, " ").replaceAll("( ", "(").replace(/,? \)/g, ")").replaceAll("; }", " }");
}

/** The source text of a declaration, without its body, members or initializer. */
function getSignature(node: ts.Declaration): string {
  const source = node.getSourceFile();
  if (ts.isTypeAliasDeclaration(node)) {
    return collapseWhitespace(printer.printNode(ts.EmitHint.Unspecified, node, source)).replace(/^export |;$/g, "");
  }
  if (ts.isVariableDeclaration(node)) {
    const type = checker.typeToString(checker.getTypeAtLocation(node), undefined, ts.TypeFormatFlags.NoTruncation);
    return `const ${node.name.getText()}: ${type}`;
  }
  const { body, members, initializer } = node as {
    body?: ts.Node;
    members?: ts.NodeArray<ts.Node>;
    initializer?: ts.Node;
  };
  const end = body?.pos ?? members?.pos ?? initializer?.pos ?? node.end;
  return source.text
    .slice(node.getStart(), end)
    .replace(/\/\*\*[\s\S]*?\*\/\s*/g, "")
    .replace(/^((export|abstract|override|readonly|declare) )+|\s*[{=;]$/g, "");
}

/** The declarations of `symbol`, without the implementation signature of an overloaded function. */
function getPublicDeclarations(symbol: ts.Symbol): ts.Declaration[] {
  const declarations = symbol.declarations ?? [];
  const overloads = declarations.filter((node) => ts.isFunctionLike(node) && !(node as ts.FunctionDeclaration).body);
  return overloads.length > 0 ? overloads : declarations;
}

function isPublic(member: ts.Symbol): boolean {
  const declaration = member.declarations?.[0];
  if (!declaration || /^(#|__[#@])/.test(member.name)) return false;
  if (declaration.getSourceFile().isDeclarationFile) return false;
  const isHidden = ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;
  return !isHidden && !member.getJsDocTags().some((tag) => tag.name === "internal");
}

/** Renders one line for each member. Members inherited from another export are listed by name only. */
function renderMembers(symbol: ts.Symbol): string[] {
  const type = checker.getDeclaredTypeOfSymbol(symbol);
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) || checker.isArrayLikeType(type)) return [];
  const statics = symbol.flags & ts.SymbolFlags.Class ? checker.getTypeOfSymbol(symbol).getProperties() : [];
  const lines: string[] = [];
  const inherited = new Map<string, string[]>();
  for (const member of [...statics, ...type.getProperties()].filter(isPublic)) {
    const declarations = getPublicDeclarations(member);
    const owner = exportsBySymbol.get(checker.getTypeAtLocation(declarations[0].parent).symbol);
    if (owner && owner.symbol !== symbol) {
      inherited.set(owner.name, [...(inherited.get(owner.name) ?? []), `\`${member.name}\``]);
      continue;
    }
    const signatures = declarations.map((node) => `\`${collapseWhitespace(getSignature(node))}\``).join(" or ");
    lines.push(`- ${[signatures, collapseWhitespace(getDocComment(member))].filter(Boolean).join(": ")}`);
  }
  return [...lines, ...Array.from(inherited, ([name, members]) => `- From ${formatLink(name)}: ${members.join(", ")}`)];
}

function renderExport({ name, symbol }: PublicExport): string {
  const signatures = getPublicDeclarations(symbol).map(getSignature).join("\n");
  const referencedNames = new Set(signatures.match(/\b[A-Z]\w+/g));
  const types = sortedExports
    .filter((item) => item.name !== name && referencedNames.has(item.name))
    .map((item) => formatLink(item.name));
  const members = symbol.flags & ts.SymbolFlags.Type ? renderMembers(symbol) : [];
  const seeAlso = symbol.flags & ts.SymbolFlags.Function && types.length > 0 ? `See ${types.join(", ")}.` : "";
  const parts = [
    `### ${name}`,
    `\`\`\`ts no-run\n${signatures}\n\`\`\``,
    getDocComment(symbol),
    members.join("\n"),
    seeAlso,
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** The exports that lack a doc comment. */
export function findUndocumentedExports(): string[] {
  return sortedExports.filter(({ symbol }) => !getDocComment(symbol)).map(({ name, entry }) => `${name} of ${entry}`);
}

/** Renders the page as Markdown. */
export function renderReferencePage(): string {
  const getEntryExports = (entry: string): PublicExport[] => sortedExports.filter((item) => item.entry === entry);
  const nonEmptyEntries = [...entries.keys()].filter((entry) => getEntryExports(entry).length > 0);
  const indexRows = nonEmptyEntries.map((entry) => {
    const links = getEntryExports(entry)
      .filter(isValue)
      .map((item) => formatLink(item.name));
    return `| \`${entry}\` | ${links.join(", ")} |`;
  });
  const parts = [
    "# API reference",
    "`npm run reference` generates this page from the doc comments. The root, `shrinkfit`, exports everything but `shrinkfit/plot`.",
    ["| Entry point | Functions and classes |", "|---|---|", ...indexRows].join("\n"),
    ...nonEmptyEntries.flatMap((entry) => [`## ${entry}`, ...getEntryExports(entry).map(renderExport)]),
  ];
  return `${parts.join("\n\n")}\n`;
}
