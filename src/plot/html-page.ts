import { createHtmlDisplay, escapeHtml, type HtmlDisplay } from "../core/display.ts";

const STYLE = `
body { max-width: 1040px; margin: 32px auto; padding: 0 20px; background: white; color: #30353b;
  font: 15px/1.4 Helvetica, Arial, sans-serif }
h1 { font-size: 26px; overflow-wrap: anywhere }
h2 { font-size: 18px; margin: 0 }
header { display: flex; flex-wrap: wrap; gap: 12px; justify-content: space-between; align-items: center;
  margin-top: 28px; padding-top: 16px; border-top: 1px solid #dcdfe3 }
select { font: inherit; max-width: 320px; margin-left: 6px; padding: 4px }
figure { margin: 12px 0 }
svg { max-width: 100%; height: auto }
dl { display: flex; flex-wrap: wrap; gap: 12px }
dl div { flex: 1 1 auto; padding: 12px 16px; border-radius: 6px; background: #f2f5f9 }
dt { color: #5c646d; font-size: 13px; overflow-wrap: anywhere }
dd { margin: 0; font-size: 22px }
article { line-height: 1.5 }
article h2 { margin: 32px 0 8px; padding-top: 16px; border-top: 1px solid #dcdfe3; break-after: avoid }
article > p, li { max-width: 800px }
li { margin: 4px 0 }
code { padding: 1px 4px; border-radius: 3px; background: #f2f5f9; font-size: 13px }
table { margin: 12px 0; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 5px 12px; border-bottom: 1px solid #eceef0 }
th { border-bottom-color: #8b929b; background: #f2f5f9; text-align: left }
figure, tr { break-inside: avoid }
.result { overflow-x: auto }
.result p { margin: 6px 0; font-size: 14px }
`;

// Constant for every page: user data is never interpolated into a script.
const SCRIPT = `
for (const menu of document.querySelectorAll("select")) {
  menu.onchange = () => menu.closest("section").querySelectorAll("figure").forEach((figure, index) => {
    figure.hidden = index !== menu.selectedIndex;
  });
}
for (const mark of document.querySelectorAll("path[role=graphics-symbol][aria-label]")) {
  mark.appendChild(document.createElementNS(mark.namespaceURI, "title")).textContent = mark.getAttribute("aria-label");
}
`;

/** Wraps the HTML `body` in a document. Each menu selects one figure of its section, and marks get tooltips. */
export function renderHtmlPage(title: string, body: string): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
</head>
<body>
${body}
<script>${SCRIPT}</script>
</body>
</html>
`;
}

/** Displays `page` in a sandboxed frame, which keeps its styles and script apart from the notebook's. */
export function createPageDisplay(title: string, page: string): HtmlDisplay {
  const attributes = `title="${escapeHtml(title)}" sandbox="allow-scripts" style="width:100%;height:900px;border:0"`;
  return createHtmlDisplay(
    `Page ${JSON.stringify(title)} (HTML; omit display to get it as a string)`,
    `<iframe ${attributes} srcdoc="${escapeHtml(page)}"></iframe>`,
  );
}
