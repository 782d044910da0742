// Draws the grid of cases by models, and two transcripts of a case on which models disagree.

async function gridRows() {
  const rows = Map.groupBy(await wholeIndex(), (entry) => JSON.stringify([entry.suite, entry.case]));
  return [...rows.values()].sort(([a], [b]) => a.rank - b.rank);
}

/** Returns the entry of the row that differs most from this one, if any differs. */
function mostDifferent(row, entry) {
  const distance = (other) => Math.abs(passShare(other) - passShare(entry));
  const judged = row.filter((other) => other.passed + other.failed > 0);
  const others = judged.includes(entry) ? judged.filter(distance) : [];
  return others.sort((a, b) => distance(b) - distance(a))[0];
}

const hasDifference = (row) => row.some((entry) => mostDifferent(row, entry));

/** Lists the cases in a column of the grid, each beside the model that differs most. */
async function gridCases({ only, on }) {
  const rows = (await gridRows()).filter((row) => !only || hasDifference(row));
  return rows.map((row) => {
    const entry = row.find(({ model }) => model === on) ?? row[0];
    return { ...entry, vs: mostDifferent(row, entry)?.model };
  });
}

function gridCell(row, model) {
  const entry = row.find((each) => each.model === model);
  if (!entry) return h("span.muted", "not run");
  const kind = entry.flaky ? "flaky" : entry.verdict;
  const text = entry.trials > 1 && kind !== "skipped" ? `${entry.passed} of ${entry.trials}` : kind;
  const link = {
    href: caseHref(entry, { vs: mostDifferent(row, entry)?.model }),
    "data-focus": `case ${entry.position}`,
  };
  return h(`a.cell.${kind}`, link, icon(kind, text === kind ? null : kind), text);
}

function gridSection(rows, models, state) {
  const differing = rows.filter(hasDifference);
  const tab = (only, text, n) =>
    h(
      "a",
      { href: href({ ...state, only }), "aria-current": state.only === only && "true", "data-focus": text },
      text,
      h("b", number(n)),
    );
  const cells = (row) => [caseName(row[0]), ...models.map((model) => gridCell(row, model))];
  return section(
    `Cases by ${SIDE}`,
    `Open a cell to read its conversation beside another ${SIDE}'s.`,
    h(
      "nav.tabs",
      { "aria-label": "Cases in the grid" },
      tab(undefined, "All cases", rows.length),
      tab("different", "Where they differ", differing.length),
    ),
    h(
      ".grid",
      table(`Cases by ${SIDE}`, ["Case", ...models.map(modelLabel)], state.only ? differing : rows, cells),
    ),
  );
}

async function exampleSection(rows) {
  const row = rows.find(hasDifference);
  if (!row) return null;
  const first = row.find((entry) => mostDifferent(row, entry));
  const [a, b] = await Promise.all(
    [first, mostDifferent(row, first)].map((entry) => loadCase(entry.position)),
  );
  const trials = await Promise.all([pickTrial(a, null, b), pickTrial(b, null, a)].map(withShared));
  const link = h("a", { href: caseHref(a, { vs: b.model }) }, a.suite, " › ", a.case);
  return section("Side by side", ["The first case on which they differ: ", link], sideBySide(...trials));
}
