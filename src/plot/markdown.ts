import MarkdownIt from "markdown-it";

/** Renders Markdown as HTML. HTML in `text` is escaped, and an image becomes a link so that the page loads nothing. */
export function renderMarkdown(text: string): string {
  return new MarkdownIt({ html: false }).disable("image").render(text);
}
