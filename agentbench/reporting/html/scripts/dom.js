// Builds DOM elements. Nothing in this report parses a string as markup, so text stays text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

/** Creates an element, as in `h("p.muted", {title: "…"}, "text", [more])`. Attributes are optional. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  return fill(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function replace(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

const ICONS = {
  passed: "M4.5 8.4l2.3 2.3 4.7-5.2",
  failed: "M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4",
  error: "M8 4.3v4.4m0 2.8v.1",
  skipped: "M5 8h6",
  flaky: "M4 8.8c1.3-3 2.7-2 4-.8s2.7 2.2 4-.8",
};

/** Draws a verdict as a shape, so that it can be read without colour. */
function icon(verdict, label = verdict) {
  const role = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
  return svg(
    "svg",
    { class: `icon ${verdict}`, viewBox: "0 0 16 16", ...role },
    svg("circle", { cx: 8, cy: 8, r: 8 }),
    svg("path", { d: ICONS[verdict] }),
  );
}

// Building a locale's formatter takes longer than drawing the first screen.
const number = (n) => String(n).replace(/\B(?=(\d{3})+$)/g, ",");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const known = (value, format) => (value == null ? "unknown" : format(value));
const dollars = (x) =>
  `$${x === 0 || x >= 0.1 ? x.toFixed(2) : x.toFixed(1 - Math.floor(Math.log10(x))).replace(/(\.\d\d+?)0$/, "$1")}`;

/** Writes a share as a percentage. Rounding never turns it into 0% or 100%. */
function percent(share) {
  const rounded = Math.round(share * 100);
  return rounded === 100 && share < 0.999999
    ? ">99%"
    : rounded === 0 && share > 0.000001
      ? "<1%"
      : `${rounded}%`;
}

function duration(seconds) {
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Writes a time of ISO 8601 to the minute. */
const moment = (time) =>
  time
    .replace("T", " ")
    .replace(/:\d\d(\.\d+)?(Z|\+00:00)$/, " UTC")
    .replace(/:\d\d(\.\d+)?(?=[+-])/, " ");

const pageHead = (title, lead) => h("header.page-head", h("h1", title), h("p.lead", lead));

function section(title, lead, ...content) {
  return h("section.section", h("h2", title), lead && h("p.lead", lead), content);
}

/** Draws a part that can be folded. Its content is drawn when it is first opened. */
function folded(selector, summary, draw, open = false) {
  const node = h(`details${selector}`, { open }, h("summary", summary), open && draw());
  if (!open) node.addEventListener("toggle", () => fill(node, {}, [draw()]), { once: true });
  return node;
}

function copyButton(text) {
  async function onclick({ target }) {
    try {
      await navigator.clipboard.writeText(text());
      target.dataset.label = "Copied";
    } catch {
      getSelection().selectAllChildren(target.parentNode); // This page may not use the clipboard.
      target.dataset.label = "Selected";
    }
  }
  // The label is drawn by the style sheet, so that it is no part of a selection or a search.
  return h("button.copy", { onclick, "aria-label": "Copy", "data-label": "Copy" });
}

const copyable = (text, shown = text) =>
  h(
    ".copyable",
    h("pre", shown),
    copyButton(() => text),
  );
/** Draws a command. Its lines break between words, and not at the hyphens of an option. */
const commandView = (text) =>
  copyable(
    text,
    text.split(/( +)/).map((part) => (part.trim() ? h("span.unbroken", part) : part)),
  );
const caseName = (each) => [h("span.muted", each.suite, " › "), each.case];

/** Reads or writes a setting that outlasts a reload. A browser may forbid that. */
function stored(key, value) {
  try {
    if (value !== undefined) localStorage.setItem(`agentbench ${key}`, JSON.stringify(value));
    return JSON.parse(localStorage.getItem(`agentbench ${key}`));
  } catch {
    return null;
  }
}

function facts(pairs) {
  return h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

/** Draws a table a page at a time. On a narrow screen a row wraps, and each cell shows its heading. */
function table(label, headings, items, cells) {
  const body = h("tbody");
  const names = headings.map((heading) => heading.textContent ?? heading);
  const cellView = (cell, i) =>
    i ? h("td", { "data-heading": names[i] }, cell) : h("th", { scope: "row" }, cell);
  const row = (item) => h("tr", cells(item).map(cellView));
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  const region = { role: "region", "aria-label": label, tabindex: 0 };
  return [h(".card.scroll", region, h("table", head, body)), paged(body, items, row)];
}

/** Draws the first items into `parent`, and returns the button that draws more. */
function paged(parent, items, draw, size = 50) {
  let shown = 0;
  const button = h("button.more", { onclick: more });
  function more() {
    fill(parent, {}, items.slice(shown, (shown += size)).map(draw));
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${number(Math.max(0, items.length - shown))} left)`;
  }
  more();
  return button;
}

function menu(label, choices, chosen, choose) {
  const options = choices.map(([value, text]) => h("option", { selected: value === chosen }, text));
  function onchange({ target }) {
    const [value] = choices[target.selectedIndex];
    // This view is kept for going back, so it must go on showing its own choice.
    target.selectedIndex = Math.max(
      0,
      choices.findIndex(([each]) => each === chosen),
    );
    choose(value);
  }
  return h("span.menu", h("select", { "aria-label": label, "data-focus": label, onchange }, options));
}
