// Loads the report's data from the elements after this script, decoding each chunk on first use.
// A case is known by its position in the list: failures and errors first, then by file and line.

/** Parses JSON, and keeps every digit of an integer that a double cannot hold. */
function parse(text) {
  if (!JSON.rawJSON || !/\d{16}/.test(text.replace(/\.\d+/g, ""))) return JSON.parse(text);
  const exact = (_, value, { source }) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? JSON.rawJSON(source) : value;
  return JSON.parse(text, exact);
}

const report = parse(document.getElementById("report").textContent);
const caseCount = sum(report.chunks);
const chunkStarts = report.chunks.map((_, i) => sum(report.chunks.slice(0, i)));

const pause = (ms = 0) => new Promise((resolve) => setTimeout(resolve, ms));

async function readBlock(id) {
  // A large file is still being read while its first screen is drawn.
  while (document.readyState === "loading" && !document.getElementById(id)?.nextSibling) await pause();
  const node = document.getElementById(id);
  if (!node) throw new Error("The file is cut short.");
  const text = (node.content ?? node).textContent.trim();
  if (node.type === "application/json") return text;
  const bytes = Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
}

/** Caches the latest `limit` results of a function. */
function memoized(limit, compute) {
  const answers = new Map();
  return (key) => {
    if (!answers.has(key)) answers.set(key, compute(key));
    if (answers.size > limit) answers.delete(answers.keys().next().value);
    return answers.get(key);
  };
}

const pageData = memoized(Infinity, async (name) => parse(await readBlock(name)));
const chunkLines = memoized(8, async (chunk) => (await readBlock(`cases-${chunk}`)).split("\n"));
const chunkIndex = memoized(Infinity, async (chunk) =>
  JSON.parse(await readBlock(`index-${chunk}`)).map(
    ([rank, suite, name, model, verdict, passed, failed, trials, flaky, tags, tools], i) => ({
      position: chunkStarts[chunk] + i,
      rank,
      suite,
      case: name,
      model,
      verdict,
      passed,
      failed,
      trials,
      flaky,
      tags,
      tools,
    }),
  ),
);

const wholeIndex = async () => (await Promise.all(report.chunks.map((_, chunk) => chunkIndex(chunk)))).flat();

/** Loads a case's entry in the index, with its `results`, one for each trial. */
async function loadCase(position) {
  const chunk = chunkStarts.findLastIndex((start) => start <= position);
  const [index, lines] = await Promise.all([chunkIndex(chunk), chunkLines(chunk)]);
  const i = position - chunkStarts[chunk];
  return { ...index[i], results: parse(lines[i]) };
}

function fits(entry, { verdict, suite, model, tag, tool }) {
  return (
    (verdict == null || entry.verdict === verdict || (verdict === "flaky" && entry.flaky)) &&
    (suite == null || entry.suite === suite) &&
    (model == null || entry.model === model) &&
    (tag == null || entry.tags.includes(tag)) &&
    (tool == null || entry.tools.includes(tool))
  );
}

/** Returns the text of a trial that a search looks in, without the names of its fields. */
function searchable(result) {
  const turns = result.turns.map((turn) => [
    turn.user,
    turn.reply,
    turn.messages?.map((message) => [message.text, message.agent]),
    turn.calls.map((call) => [
      call.name,
      call.plugin,
      call.agent,
      call.error,
      leaves(call.args),
      leaves(call.result),
    ]),
  ]);
  const {
    suite,
    case: name,
    model,
    file,
    tags,
    error,
    error_info: info,
    skip,
    output,
    notes,
    checks,
  } = result;
  const reasons = [error, info?.detail, info?.hint, skip, checks.map((check) => check.message)];
  return [suite, name, model, file, tags, output, notes, reasons, turns]
    .flat(Infinity)
    .join("\n")
    .toLowerCase();
}

function leaves(value) {
  if (Array.isArray(value)) return value.map(leaves);
  return isContainer(value)
    ? Object.entries(value).map(([key, item]) => [key, leaves(item)])
    : (value?.rawJSON ?? value);
}

/** Yields, chunk by chunk, the positions of the cases that fit the filters. */
async function* search(filters) {
  const text = filters.q?.trim().toLowerCase();
  // A line is parsed only if the text is somewhere in it, as JSON writes it.
  const written =
    text &&
    new RegExp(
      escaped(text)
        .replace(/[^\w\s<]/g, "\\$&")
        .replaceAll("<", "(<|\\\\u003c)"),
      "i",
    );
  for (const chunk of report.chunks.keys()) {
    let entries = (await chunkIndex(chunk)).filter((entry) => fits(entry, filters));
    if (text && entries.length) {
      const lines = await chunkLines(chunk);
      entries = entries.filter((entry) => {
        const line = lines[entry.position - chunkStarts[chunk]];
        return (
          entry.case.toLowerCase().includes(text) ||
          (written.test(line) && parse(line).some((result) => searchable(result).includes(text)))
        );
      });
    }
    yield entries.map((entry) => entry.position);
  }
}
