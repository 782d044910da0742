// Finds the cases that fit the filters, by the text that their pages show.

/** Lists the tabs under which a case stands. */
const tabsOf = (entry) => [entry.verdict, entry.flaky && "flaky", report.groups[entry.group]?.standing];

/** Tells whether a case fits the filters other than the tab and the text. */
function fits(entry, { suite, model, variant, tag, tool, cause, rule }) {
  return (
    (suite == null || entry.suite === suite) &&
    (model == null || entry.model === model) &&
    (variant == null || entry.variant === variant) &&
    (tag == null || entry.tags.includes(tag)) &&
    (tool == null || entry.tools.includes(tool)) &&
    (cause == null || String(entry.group) === cause) &&
    (rule == null || entry.rules.some((id) => id === rule || id.startsWith(`${rule}.`)))
  );
}

/** Lists the texts that show a value: as JSON, and each string as it reads. */
function valueTexts(value) {
  const strings = (each) =>
    isContainer(each) ? [...each.values()].map(strings) : typeof each === "string" ? texts(each) : [];
  return [jsonText(value ?? null), strings(value)];
}

/** Lists a text, and the JSON in it as that is laid out. */
const texts = (text) => (text ? [text, splitJson(text).filter(isContainer).map(valueTexts)] : []);

function callTexts(call) {
  const named = call.args instanceof Map ? [...call.args].map(([key, v]) => `${key}: ${jsonText(v)}`) : [];
  const signature = [call.plugin ? `${call.plugin}.${call.name}` : call.name, ...named].join(" ");
  return [signature, call.agent, call.error, valueTexts(call.args), valueTexts(call.result)];
}

function turnTexts(turn) {
  const said = (turn.messages ?? []).map((message) => [message.agent, texts(message.text)]);
  return [texts(turn.user), texts(turn.reply), turn.agent, turn.raised, said, turn.calls.map(callTexts)];
}

function trialTexts(result) {
  const { error_info: info } = result;
  const quoted = (quote) => quote && [`${quote.file}:${quote.line}:${quote.column}`, quote.lines];
  return [
    [result.model, `${result.file}:${result.line}`, result.tags, result.skip, result.output, result.notes],
    [result.error, info?.detail, info?.hint, quoted(info?.quote)],
    result.checks.map((check) => [check.message, quoted(check.quote)]),
    result.findings?.map((finding) => [finding.name, finding.criterion, finding.reason]),
    result.model_calls?.map((call) => call.reasoning),
    Object.keys(result.scores ?? {}),
    result.turns.map(turnTexts),
  ];
}

/** Lists the texts of shared instructions, tools or a history. */
const sharedTexts = (value) =>
  typeof value === "string" ? !value.startsWith("data:") && value : valueTexts(value);

/** Returns the first text that has a hit, or undefined. */
const firstHit = (pattern, nested) => [nested].flat(Infinity).find((text) => text && pattern.test(text));

async function digestsWith(pattern) {
  const found = new Set();
  for (const chunk of report.shared.keys())
    for (const [digest, value] of await sharedChunk(chunk))
      if (firstHit(pattern, sharedTexts(value))) found.add(digest);
  return found;
}

/** Yields, chunk by chunk, the entries that fit the filters other than the tab. */
async function* search(filters) {
  const pattern = queryPattern(filters.q);
  const digests = pattern && (await digestsWith(pattern));
  // A line is parsed only if it has each of the query's words.
  const words = (filters.q?.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => new RegExp(word, "iu"));
  const hasHit = (entry, line) =>
    pattern.test(`${entry.suite} › ${entry.case}`) ||
    (digests.size > 0 && line.match(/\b[0-9a-f]{16}\b/g)?.some((digest) => digests.has(digest))) ||
    (words.every((word) => word.test(line)) && firstHit(pattern, parseTrials(line).map(trialTexts)));
  for (const chunk of report.chunks.keys()) {
    const entries = (await chunkIndex(chunk)).filter((entry) => fits(entry, filters));
    const lines = pattern && entries.length > 0 && (await chunkLines(chunk));
    yield lines ? entries.filter((each) => hasHit(each, lines[each.position - chunkStarts[chunk]])) : entries;
  }
}

const inTab = (entry, tab) => tab == null || tabsOf(entry).includes(tab);

const foundEntries = memoized(1, async (key) => {
  const filters = JSON.parse(key);
  return (await Array.fromAsync(search(filters))).flat().filter((entry) => inTab(entry, filters.verdict));
});

/** Lists the cases of the first page under these filters. */
const listedCases = (state) => foundEntries(JSON.stringify(state, FILTERS));
