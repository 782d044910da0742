// Loads the report's data from the elements after this script, decoding each chunk on first use.
// A case is known by its position in the list: failures and errors by cause, then the others.

const report = JSON.parse(document.getElementById("report").textContent);
const caseCount = sum(report.chunks);
const chunkStarts = report.chunks.map((_, i) => sum(report.chunks.slice(0, i)));
// What is compared is called a model, unless some are variants or runs of one model.
const SIDE =
  (report.choices.model.some((name) => name.endsWith(")")) && "run") ||
  (report.choices.variant.length > 1 ? "variant" : "model");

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

const pageData = memoized(Infinity, async (name) => JSON.parse(await readBlock(name)));
const sharedChunk = memoized(8, async (chunk) => parseExact(await readBlock(`shared-${chunk}`)));
const chunkLines = memoized(8, async (chunk) => (await readBlock(`cases-${chunk}`)).split("\n"));
const chunkIndex = memoized(Infinity, async (chunk) =>
  JSON.parse(await readBlock(`index-${chunk}`)).map((row, i) => {
    const [rank, suite, name, model, variant, verdict, group, ...rest] = row;
    const [passed, failed, trials, flaky, tags, tools, rules] = rest;
    const names = { position: chunkStarts[chunk] + i, rank, suite, case: name, model, variant };
    return Object.assign(names, { verdict, group, passed, failed, trials, flaky, tags, tools, rules });
  }),
);

const wholeIndex = async () => (await Promise.all(report.chunks.map((_, chunk) => chunkIndex(chunk)))).flat();

/** Parses the trials of a case. The values of calls are exact, and the other fields plain. */
function parseTrials(line) {
  const results = JSON.parse(line);
  const trials = parseExact(line);
  results.forEach((result, r) =>
    result.turns.forEach((turn, t) =>
      turn.calls.forEach((call, c) => {
        const written = trials[r].get("turns")[t].get("calls")[c];
        [call.args, call.result] = [written.get("args"), written.get("result")];
      }),
    ),
  );
  return results;
}

/** Loads a case's entry in the index, with its `results`, one for each trial. */
async function loadCase(position, parse = parseTrials) {
  const chunk = chunkStarts.findLastIndex((start) => start <= position);
  const [index, lines] = await Promise.all([chunkIndex(chunk), chunkLines(chunk)]);
  const i = position - chunkStarts[chunk];
  return { ...index[i], results: parse(lines[i]) };
}

/** Loads an image, instructions, tools or a history. It gives undefined if the results do not hold it. */
async function sharedValue(digest) {
  const chunk = report.shared.findLastIndex((first) => first <= digest);
  return chunk < 0 ? undefined : (await sharedChunk(chunk)).get(digest);
}

/** Gives a trial `shared`, which has the instructions, tools and history that it names. */
async function withShared(result) {
  const named = (result.model_calls ?? []).flatMap((call) => [call.instructions, call.tools]);
  result.shared = new Map();
  for (const digest of [result.history, ...named].filter(Boolean))
    result.shared.set(digest, await sharedValue(digest));
  return result;
}
