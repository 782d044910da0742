// Draws the list of cases: failures and errors with their reasons, then a line for each other case.

const PAGE_SIZE = 50;
const MOST_REASONS = 5;

const filterKey = (state) => href(Object.fromEntries(FILTERS.map((name) => [name, state[name]])));
const listed = new Map(); // These positions passed the latest filters, for stepping between cases.
const drawn = new Map(); // This many rows were drawn, so that going back can restore them.
let latestSearch;

function reasonsView(entry) {
  const result = telling(entry.results);
  const asked = (user) => `“${user.length > 90 ? `${user.slice(0, 80)}…` : user}”`;
  let latest; // A turn is named only once, above its first reason.
  function place(at) {
    const turn = pinned(result, at);
    if (turn === latest) return null;
    latest = turn;
    const parts = [
      entry.trials > 1 && `trial ${result.trial}`,
      result.turns.length > 1 && (turn ? `turn ${turn}` : "whole conversation"),
      turn && asked(result.turns[turn - 1].user),
    ];
    return parts.filter(Boolean).join(" · ") || null;
  }
  const failed = result.checks.filter((check) => !check.passed);
  const rest = failed.length - MOST_REASONS;
  return h(
    ".reasons",
    result.error != null && errorView(result, place(result.error_info?.turn)),
    failed.slice(0, MOST_REASONS).map((check) => checkView(check, place(check.turn))),
    rest > 0 && h("a", { href: caseHref(entry) }, `and ${count(rest, "more failed check")}`),
  );
}

function rowView(entry) {
  const wrong = WRONG.includes(entry.verdict);
  const [first] = entry.results;
  const seconds = sum(entry.results.map((result) => result.usage.seconds)) / entry.trials;
  const link = h(
    "a.row",
    { href: caseHref(entry), "data-focus": `case ${entry.position}` },
    icon(entry.verdict),
    h("span.name", wrong && h("span.muted", entry.suite, " › "), entry.case),
    h(
      "span.aside",
      first.skip ? h("span.skip", first.skip) : null,
      entry.results.some((result) => result.notes?.length) && h("span.badge", "Note"),
      flakyBadge(entry) || (entry.trials > 1 && h("span", `${entry.passed} of ${entry.trials} passed`)),
      !wrong && entry.tools.length > 0 && h("code.tools", entry.tools.join(", ")),
      report.choices.model.length > 1 && h("span.badge", entry.model),
      entry.verdict !== "skipped" && seconds >= 0 && h("span.time", duration(seconds)),
    ),
  );
  return wrong ? h(`article.card.wrong.${entry.verdict}`, h("h2", link), reasonsView(entry)) : h("li", link);
}

function appendRow(rows, entry) {
  if (WRONG.includes(entry.verdict)) return rows.append(rowView(entry));
  if (rows.lastChild?.suite !== entry.suite) {
    rows.append(
      Object.assign(h("section.card.suite", h("h2", entry.suite), h("ul")), { suite: entry.suite }),
    );
  }
  rows.lastChild.lastChild.append(rowView(entry));
}

/** Draws the list. It resolves after the first page or a short wait, while a long search goes on. */
async function showList(list, status, state) {
  const key = filterKey(state);
  const filtered = key !== "#";
  const positions = filtered ? [] : [...Array(caseCount).keys()];
  const rows = h(".rows");
  const more = h("button.more", { hidden: true, onclick: showMore }, "Show more");
  let shown = 0;
  let drawing = Promise.resolve();
  latestSearch = positions;
  listed.clear();
  listed.set(key, positions);

  const draw = () =>
    (drawing = drawing.then(async () => {
      const limit = drawn.get(key) ?? PAGE_SIZE;
      while (shown < Math.min(limit, positions.length)) appendRow(rows, await loadCase(positions[shown++]));
      more.hidden = shown >= positions.length;
      more.textContent = `Show more (${number(positions.length - shown)} left)`;
    }));

  async function showMore() {
    const first = shown;
    drawn.set(key, shown + 2 * PAGE_SIZE);
    await draw();
    rows.querySelectorAll("a.row")[first].focus({ preventScroll: true });
  }

  async function scan() {
    let rested = performance.now();
    for await (const found of search(state)) {
      if (latestSearch !== positions) return;
      for (const position of found) positions.push(position);
      await draw();
      if (performance.now() - rested < 50) continue;
      replace(status, `Searching… ${number(positions.length)} so far`);
      await pause();
      rested = performance.now();
    }
    if (latestSearch !== positions) return;
    replace(
      status,
      `${number(positions.length)} of ${count(caseCount, "case")}`,
      h("a", { href: "#" }, "Clear filters"),
    );
    if (!positions.length) rows.append(h("p.empty", "No case fits these filters."));
  }

  replace(status);
  replace(list, rows, more);
  await (filtered ? Promise.race([scan(), pause(200)]) : draw());
}
