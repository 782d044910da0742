// Draws Markdown from the tokens of `marked`. Its HTML is never used, so raw HTML stays text.

const LONGEST_MARKDOWN = 50_000; // The time to parse can grow with the square of the length.
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };
const MARKDOWN_OPTIONS = { gfm: true, breaks: true };

const decoded = (text) => text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name) => ENTITIES[name]);
const tokensView = (tokens) => tokens.map((token) => TOKEN_VIEWS[token.type]?.(token) ?? token.raw);
const wrapped = (selector) => (token) => h(selector, tokensView(token.tokens));

function paragraphView(token) {
  const parts = splitJson(token.text);
  if (parts.length === 1 || token.tokens.some((each) => each.type === "codespan" && /^[{[]/.test(each.text)))
    return wrapped("p")(token);
  const words = (text) =>
    text.trim() !== "" && h("p", tokensView(marked.Lexer.lexInline(text.trim(), MARKDOWN_OPTIONS)));
  return parts.map((part) => (isContainer(part) ? jsonBlock(part) : words(part)));
}

function linkView(token) {
  if (!/^(https?:\/\/|mailto:)/i.test(token.href)) return token.raw;
  const link = { href: token.href, title: token.href, target: "_blank", rel: "noopener noreferrer" };
  return h("a", link, tokensView(token.tokens));
}

function tableView({ header, rows }) {
  const row = (tag) => (cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, { style: { textAlign: cell.align ?? "" } }, tokensView(cell.tokens))),
    );
  return h(".scroll", h("table", h("thead", row("th")(header)), h("tbody", rows.map(row("td")))));
}

// A token that is not listed, such as raw HTML or an image, is shown as it was written.
const TOKEN_VIEWS = {
  space: () => "",
  br: () => h("br"),
  hr: () => h("hr"),
  text: (token) => (token.tokens ? tokensView(token.tokens) : colouredJson(decoded(token.text))),
  escape: (token) => token.text,
  checkbox: (token) => (token.checked ? "☑ " : "☐ "),
  paragraph: paragraphView,
  heading: (token) => h("p.heading", { role: "heading", "aria-level": 3 }, tokensView(token.tokens)),
  strong: wrapped("strong"),
  em: (token) => (/^\*[\d.,+/()-]+\*$/.test(token.raw) ? token.raw : wrapped("em")(token)), // "2*3*4" is not 234.
  del: (token) => (token.raw.startsWith("~~") ? wrapped("del")(token) : token.raw), // "~5 to ~7" is no deletion.
  blockquote: wrapped("blockquote"),
  list: (token) =>
    h(token.ordered ? "ol" : "ul", { start: token.ordered && token.start }, token.items.map(wrapped("li"))),
  codespan: (token) => h("code", colouredJson(token.text)),
  code: ({ text }) => (jsonIn(text) ? jsonBlock(jsonIn(text)) : copyable(text)),
  link: linkView,
  table: tableView,
  html: (token) => h(token.block ? "p.verbatim" : "span", token.block ? token.raw.trimEnd() : token.raw),
  def: (token) => h("p", token.raw),
};

function markdownView(text) {
  const value = jsonIn(text);
  if (value) return jsonBlock(value);
  try {
    if (text.length <= LONGEST_MARKDOWN)
      return h(".markdown", tokensView(marked.lexer(text, { ...MARKDOWN_OPTIONS })));
  } catch {
    // It is nested too deeply for the parser.
  }
  return h(".verbatim", text);
}

/** Draws what a user or a model wrote: as Markdown, unless the reader has asked for the raw text. */
function prose(selector, text, lines = 40) {
  if (route().raw) return clipped(`${selector}.verbatim`, text, lines);
  return jsonIn(text) ? h(selector, markdownView(text)) : clipped(selector, text, lines, markdownView);
}
