// Text, JSON values and reasons, as every page shows them.

const isContainer = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);

/** Text that is cut after some lines, with a button for the rest. */
function clipped(selector, text, lines = 16, draw = (shown) => shown) {
  const start = text.slice(0, lines * 150).split("\n").slice(0, lines).join("\n");
  if (text.length - start.length < 200) return h(selector, draw(text));
  const onclick = () => replace(node, text).focus();
  const node = h(selector, { tabindex: -1 }, draw(start), "… ",
    h("button.link", { onclick }, `Show all ${number(text.length)} characters`));
  return node;
}

const JSON_TOKEN = /("(?:[^"\\]|\\.)*"?:?|-?\d[\d.e+-]*|true|false|null)/;

function highlighted(json) {
  const kind = (token) => (token[0] !== '"' ? "literal" : token.endsWith('":') ? "key" : "string");
  return json.split(JSON_TOKEN).map((part, i) => (i % 2 ? h(`span.${kind(part)}`, part) : part));
}

/** A value on one line if it is short. Quotes always show, since "4" is not 4. */
function valueView(value) {
  if (typeof value === "string") return clipped("code.value.string", `"${value}"`, 8);
  const indented = JSON.stringify(value, null, 2);
  const line = indented.replace(/,\n */g, ", ").replace(/\n */g, "");
  return clipped("code.value", line.length <= 100 ? line : indented, 12, highlighted);
}

/** A sentence of ours, in which `backticks` mark code. */
function sentence(text) {
  return text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));
}

/** A message's first line is a sentence. Further lines are laid out in columns. */
function messageView(message) {
  const [first, ...rest] = message.split("\n");
  const indent = rest.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  const detail = rest.map((line) => line.slice(indent)).join("\n");
  return [clipped("p.message", first, 6, sentence), detail.trim() !== "" && clipped("pre.detail", detail)];
}

function quoteView({ file, line, column, lines }) {
  const numbered = lines.map((text, i) => h("span.line", h("span.gutter", { "aria-hidden": "true" }, line + i), h("span", text)));
  return h("figure.quote", h("figcaption", `${file}:${line}:${column}`), lines.length > 0 && h("pre", numbered));
}

function checkView(check, label) {
  const verdict = check.passed ? "passed" : "failed";
  return h(`.check.${verdict}`, icon(verdict),
    h(".body", label && h("p.where", label), messageView(check.message), check.quote && quoteView(check.quote)));
}

function errorView({ error, error_info: info }, label) {
  return h(".check.error", icon("error"), h(".body",
    h("p.where", [label, info?.kind ?? "error"].filter(Boolean).join(" · ")),
    messageView(error),
    info?.detail ? clipped("pre.detail", info.detail, 24) : null,
    info?.quote && quoteView(info.quote),
    info?.hint ? h("p.hint", sentence(info.hint)) : null));
}

function copyable(text) {
  const code = h("pre", text);
  async function onclick({ target }) {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected"; // the browser keeps its clipboard from this page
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
