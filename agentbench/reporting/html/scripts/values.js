// Draws the text, JSON values and failure messages that every page shows.

const isContainer = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);

/** Draws text that is cut after some lines, with a button for the rest. */
function clipped(selector, text, lines = 16, draw = (shown) => shown) {
  const start = text
    .slice(0, lines * 150)
    .split("\n")
    .slice(0, lines)
    .join("\n");
  if (text.length - start.length < 200) return h(selector, draw(text));
  const onclick = () => replace(node, text).focus();
  const node = h(
    selector,
    { tabindex: -1 },
    draw(start),
    "… ",
    h("button.link", { onclick }, `Show all ${number(text.length)} characters`),
  );
  return node;
}

const JSON_TOKEN = /("(?:[^"\\]|\\.)*"?:?|-?\d[\d.e+-]*|true|false|null)/;

function highlighted(json) {
  const kind = (token) => (token[0] !== '"' ? "literal" : token.endsWith('":') ? "key" : "string");
  return json.split(JSON_TOKEN).map((part, i) => (i % 2 ? h(`span.${kind(part)}`, part) : part));
}

/** Draws a value, on one line if it is short. Quotes always show, since "4" is not 4. */
function valueView(value) {
  if (typeof value === "string") return clipped("code.value.string", `"${value}"`, 8);
  return clipped("code.value", prettyJson(value, ""), 12, highlighted);
}

function prettyJson(value, indent) {
  if (!isContainer(value)) return JSON.stringify(value);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const inner = `${indent}  `;
  const items = Object.entries(value).map(
    ([key, item]) => (open === "{" ? `${JSON.stringify(key)}: ` : "") + prettyJson(item, inner),
  );
  const short = sum(items.map((item) => item.length + 2)) <= 80;
  return open + (short ? items.join(", ") : `\n${inner}${items.join(`,\n${inner}`)}\n${indent}`) + close;
}

/** Draws one of our sentences, in which `backticks` mark code unless they are in a quoted value. */
function sentence(text) {
  const parts = text.split(/("(?:[^"\\]|\\.)*"|`[^`\n]+`)/);
  return parts.map((part, i) => (i % 2 && part[0] === "`" ? h("code", part.slice(1, -1)) : part));
}

function dedented(lines) {
  const indent = lines.reduce(
    (least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least),
    Infinity,
  );
  return lines.map((line) => line.slice(indent));
}

/** Draws a message: its first line as a sentence, and further lines in columns. */
function messageView(message) {
  const [first, ...rest] = message.split("\n");
  const detail = dedented(rest).join("\n");
  return [clipped("p.message", first, 6, sentence), detail.trim() !== "" && clipped("pre.detail", detail)];
}

function quoteView({ file, line, column, lines }) {
  const numbered = dedented(lines).map((text, i) =>
    h("span.line", h("span.gutter", { "aria-hidden": "true" }, line + i), h("span", text)),
  );
  return h(
    "figure.quote",
    h("figcaption", `${file}:${line}:${column}`),
    lines.length > 0 && h("pre", numbered),
  );
}

function checkView(check, label) {
  const verdict = check.passed ? "passed" : "failed";
  return h(
    `.check.${verdict}`,
    icon(verdict),
    h(
      ".body",
      label && h("p.where", label),
      messageView(check.message),
      check.quote && quoteView(check.quote),
    ),
  );
}

function errorView({ error, error_info: info }, label) {
  return h(
    ".check.error",
    icon("error"),
    h(
      ".body",
      h("p.where", [info ? `error: ${info.kind}` : "error", label].filter(Boolean).join(" · ")),
      messageView(error),
      info?.detail ? clipped("pre.detail", info.detail, 24) : null,
      info?.quote && quoteView(info.quote),
      info?.hint ? h("p.hint", sentence(info.hint)) : null,
    ),
  );
}

function copyable(text) {
  const code = h("pre", text);
  async function onclick({ target }) {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected"; // The browser does not let this page use the clipboard.
    }
  }
  return h(".copyable", code, h("button", { onclick }, "Copy"));
}

const SOURCES = {
  fake: ["Fake model", "Answers came from the suite's script. No real model was tested."],
  replay: ["Replayed", "Answers came from recordings of a real model."],
  live: ["Live", "Answers came from a real model during this run."],
};

function sourceBadge(source, ...more) {
  return h(`span.badge.${source}`, { title: SOURCES[source][1] }, SOURCES[source][0], more);
}

function sourceBadges() {
  const sources = Object.entries(report.sources);
  return sources.map(([source, trials]) => sourceBadge(source, sources.length > 1 && ` · ${number(trials)}`));
}
