// Draws the texts and the JSON values that every page shows.

/** Draws text that is cut after some lines, with a button for the rest. A hit is never cut off. */
function clipped(selector, text, lines = 16, draw = (shown) => shown) {
  const start = text
    .slice(0, lines * 150)
    .split("\n")
    .slice(0, lines)
    .join("\n");
  if (text.length - start.length < 200 || isHit(text)) return h(selector, draw(text));
  const onclick = () => replace(node, draw(text)).focus();
  const more = h("button.link", { onclick }, `… Show all ${number(text.length)} characters`);
  const node = h(selector, { tabindex: -1 }, draw(start), more);
  return node;
}

const LONGEST_LINE = 60;
const ABSENT = Symbol("absent");

/** Returns what stands under a key in the value that another is compared with. */
function counterpart(other, key) {
  if (other === undefined) return undefined;
  const item = other instanceof Map ? other.get(key) : Array.isArray(other) ? other[key] : undefined;
  return item === undefined ? ABSENT : item;
}

const differs = (value, other) =>
  other !== undefined && (other === ABSENT || canonical(value) !== canonical(other));
const fitsALine = (value) => !isContainer(value) || jsonText(value).length <= LONGEST_LINE;
const keyView = (key) => typeof key === "string" && [h("span.key", JSON.stringify(key)), ": "];

/** Draws a value, and marks where it differs from `other` if that is given. Quotes always show. */
function valueView(value, other) {
  if (!isContainer(value) || !(value.size ?? value.length)) {
    const view = typeof value === "string" ? stringView(value, other) : h("span.literal", jsonText(value));
    return differs(value, other) && !view.matches(".json-text") ? h("mark.differs", view) : view;
  }
  if (!fitsALine(value)) return jsonBlock(value, other);
  const [open, close] = brackets(value);
  const items = [...value.entries()].map(([key, item], i) => [
    i > 0 && ", ",
    keyView(key),
    valueView(item, counterpart(other, key)),
  ]);
  return h("span", open, items, close);
}

/** Colours the JSON that stands in a text, and leaves its layout as it is. */
function colouredJson(text) {
  const tokens = /("(?:[^"\\]|\\.)*"(?=\s*:))|("(?:[^"\\]|\\.)*")|([\w.+-]+)|[^"\w.+-]+/g;
  const tokenView = ([token, key, string, literal]) =>
    h(key ? "span.key" : string ? "span.string" : literal ? "span.literal" : "span", token);
  return replaceSpans(text, findJson(text), ({ start, end }) =>
    h("span.inline-json", [...text.slice(start, end).matchAll(tokens)].map(tokenView)),
  );
}

function stringView(text, other) {
  if (route().raw) return clipped("span.string", `"${text}"`, 8);
  const parts = splitJson(text);
  if (parts.length === 1) return clipped("span.string", `"${text}"`, 8, colouredJson);
  const others = typeof other === "string" ? splitJson(other) : [];
  const partView = (part, i) =>
    isContainer(part)
      ? jsonBlock(part, other === undefined ? other : (others[i] ?? ABSENT))
      : part.trim() !== "" && clipped("span.string", part, 8, colouredJson);
  return h(".json-text", h("span.where", { "data-label": "JSON in text" }), parts.map(partView));
}

function jsonBlock(value, other) {
  return h(
    ".json",
    treeView(value, other),
    copyButton(() => jsonText(value, "")),
  );
}

/** Draws a line of a JSON tree, or a part that folds. The parts of a large value start folded. */
function treeView(value, other, key, comma, isInLarge) {
  if (fitsALine(value)) return h(".json-line", keyView(key), valueView(value, other), comma);
  const [open, close] = brackets(value);
  const entries = [...value.entries()];
  const text = jsonText(value);
  const hasMark = isHit(() => valueTexts(value)) || (other !== ABSENT && differs(value, other));
  const line = ([name, item], i) =>
    treeView(item, counterpart(other, name), name, i < entries.length - 1 && ",", text.length > 900);
  function draw() {
    const lines = h(".json-lines");
    const items = entries.map((entry, i) => [entry, i]);
    const more = paged(lines, items, (item) => line(...item), hasMark ? 2000 : 30);
    return [lines, !more.hidden && more, h(".json-line", close, comma)];
  }
  const preview = h("span.preview", {
    "data-label": `${count(entries.length, open === "{" ? "key" : "item")} ${text.slice(1, 120)}`,
  });
  return folded(".json-fold", [keyView(key), open, preview], draw, hasMark || !isInLarge);
}

/** Draws one of our sentences, in which `backticks` mark code unless they are in a quoted value. */
function sentence(text) {
  const parts = text.split(/("(?:[^"\\]|\\.)*"|`[^`\n]+`)/);
  return parts.map((part, i) => (i % 2 && part[0] === "`" ? h("code", part.slice(1, -1)) : part));
}

const SOURCES = {
  fake: ["Fake model", "Answers came from the suite's script. No real model was tested."],
  replay: ["Replayed", "Answers came from recordings of a real model."],
  live: ["Live", "Answers came from a real model during this run."],
  log: ["Logs", "The conversations came from logs. No agent was run."],
};

function sourceBadge(source, ...more) {
  return h(`span.badge.${source}`, { title: SOURCES[source][1] }, SOURCES[source][0], more);
}

function sourceBadges() {
  const sources = Object.entries(report.sources);
  return sources.map(([source, trials]) => sourceBadge(source, sources.length > 1 && ` · ${number(trials)}`));
}
