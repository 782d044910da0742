// Reads and writes JSON exactly as it was written. `JSON.parse` alone would turn 30.0 into 30, round
// large integers and move keys that look like numbers, so a mapping becomes a Map and a number keeps its text.

class Digits {
  constructor(text) {
    this.text = text;
  }
}

const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?\d[\d.eE+-]*/g;

/** Parses valid JSON. Each key gains a letter on the way, and each number is passed under the key `n`. */
function parseExact(text) {
  const tagged = text.replace(JSON_TOKEN, (token, string, colon) =>
    colon ? `"k${token.slice(1)}` : (string ?? `{"n":"${token}"}`),
  );
  return JSON.parse(tagged, (_, value) => {
    if (value?.constructor !== Object) return value;
    if ("n" in value) return new Digits(value.n);
    return new Map(Object.entries(value).map(([key, item]) => [key.slice(1), item]));
  });
}

const isContainer = (value) => value instanceof Map || Array.isArray(value);
const brackets = (value) => (value instanceof Map ? "{}" : "[]");

/** Writes a value on one line, or on many if an `indent` is given. */
function jsonText(value, indent) {
  if (!isContainer(value)) return value instanceof Digits ? value.text : JSON.stringify(value);
  const [open, close] = brackets(value);
  const inner = indent === undefined ? undefined : `${indent}  `;
  const items = [...value.entries()].map(
    ([key, item]) => (open === "{" ? `${JSON.stringify(key)}: ` : "") + jsonText(item, inner),
  );
  if (inner === undefined || !items.length) return open + items.join(", ") + close;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}

/** Writes a value so that equal JSON gives equal text, whatever the order of its keys. */
function canonical(value) {
  if (!isContainer(value)) return jsonText(value);
  const items = [...value.entries()].map(([key, item]) => `${JSON.stringify(key)}:${canonical(item)}`);
  return value instanceof Map ? `{${items.sort()}}` : `[${items}]`;
}

const DEEPEST = 100; // Deeper JSON stays text, since drawing it could overflow the stack.
const isWithin = (value, depth) =>
  !isContainer(value) || (depth > 0 && [...value.values()].every((item) => isWithin(item, depth - 1)));

/** Returns the mapping or list that a text is, or undefined. */
function jsonIn(text) {
  if (!/^\s*[{[]/.test(text)) return undefined;
  try {
    JSON.parse(text);
    const value = parseExact(text);
    return isWithin(value, DEEPEST) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Finds the mappings and lists that stand in a text, each with its `start`, `end` and `value`. */
function findJson(text) {
  const spans = [];
  const opening = /\{\s*"|\[\s*[{["]/g;
  for (let misses = 0, found; misses < 20 && (found = opening.exec(text));) {
    const end = closingOf(text, found.index);
    const value = jsonIn(text.slice(found.index, end));
    if (value) spans.push({ start: found.index, end: (opening.lastIndex = end), value });
    else misses++;
  }
  return spans;
}

/** Cuts a text at these spans, and puts what `convert` makes of each in its place. */
function replaceSpans(text, spans, convert) {
  const parts = spans.flatMap((span, i) => [text.slice(spans[i - 1]?.end ?? 0, span.start), convert(span)]);
  return [...parts, text.slice(spans.at(-1)?.end ?? 0)];
}

/** Splits a text into strings and the mappings and lists that stand in it. Short ones stay text. */
function splitJson(text) {
  const long = findJson(text).filter(({ start, end }) => end - start > 40);
  return replaceSpans(text, long, ({ value }) => value);
}

function closingOf(text, start) {
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|([{[])|([}\]])/g;
  token.lastIndex = start;
  for (let depth = 0, found; (found = token.exec(text));) {
    depth += found[1] ? 1 : found[2] ? -1 : 0;
    if (!depth) return token.lastIndex;
  }
  return start;
}
