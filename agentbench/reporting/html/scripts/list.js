// Draws the list of cases: failures and errors by cause, then a line for each other case.

const PAGE_SIZE = 50;
const MOST_IN_GROUP = 10; // The rest of a group is behind a link, so that the next groups can be seen.
const MOST_REASONS = 2;
const FEW_WRONG = 3; // If no more cases than this went wrong, they all start unfolded.

const CAUSE_TITLES = new Map([
  ["reply", "The reply does not match"],
  ["said", "What was said does not match"],
  ["state", "The state does not match"],
  ["stop", "The turn ended in another way"],
  ["judge", "The judge's criterion is not met"],
  ["python", "A Python check failed"],
  ["usage", "The usage does not match"],
  ["cassette", "A cassette is missing or stale"],
  ["script", "The fake model's script does not fit"],
  ["", "Other"],
]);
const STANDINGS = { new: "New", more_frequent: "More frequent", known: "Known" };

const causeTitle = ({ kind }) =>
  CAUSE_TITLES.get(kind) ?? kind[0].toUpperCase() + kind.slice(1).replaceAll("_", " ");
const standingBadge = (standing) => standing && h(`span.badge.${standing}`, STANDINGS[standing]);

function reasonsView(entry) {
  const result = explainingTrial(entry.results);
  const asked = (user) => `“${user.length > 90 ? `${user.slice(0, 80)}…` : user}”`;
  function label(turn) {
    const parts = [
      entry.trials > 1 && `trial ${result.trial}`,
      result.turns.length > 1 && (turn ? `turn ${turn}` : "whole conversation"),
      turn && asked(result.turns[turn - 1].user),
    ];
    return parts.filter(Boolean).join(" · ") || null;
  }
  const problems = problemsOf(result);
  const rest = problems.length - MOST_REASONS;
  return h(
    ".reasons",
    problems
      .slice(0, MOST_REASONS)
      .map(({ turn, view }, i) => view(turn === problems[i - 1]?.turn ? null : label(turn))),
    rest > 0 && h("a", { href: caseHref(entry) }, `and ${count(rest, "more failed check")}`),
  );
}

/** Draws the text around the first hit in a case, unless that is in its name. */
async function snippetView(entry) {
  const pattern = query;
  if (!pattern || pattern.test(`${entry.suite} › ${entry.case}`)) return null;
  const shared = async (result) => [...(await withShared(result)).shared.values()].map(sharedTexts);
  const text =
    firstHit(pattern, entry.results.map(trialTexts)) ??
    firstHit(pattern, await Promise.all(entry.results.map(shared)));
  if (!text) return null;
  const start = Math.max(0, text.search(pattern) - 24);
  return h("p.snippet", start > 0 && "…", text.slice(start, start + 240));
}

function rowLink(entry) {
  const wrong = WRONG.includes(entry.verdict);
  const [first] = entry.results;
  const isSuiteHit = isHit(`${entry.suite} › ${entry.case}`) && !isHit(entry.case);
  const ran = entry.verdict !== "skipped";
  const seconds = sum(entry.results.map((result) => result.usage.seconds)) / entry.trials;
  return h(
    "a.row",
    { href: caseHref(entry), "data-focus": `case ${entry.position}` },
    icon(entry.verdict),
    markHits(h("span.name", wrong || isSuiteHit ? caseName(entry) : entry.case)),
    h(
      "span.aside",
      first.skip ? h("span.skip", first.skip) : null,
      entry.results.some((result) => result.notes?.length) && h("span.badge", "Note"),
      flakyBadge(entry) ||
        (ran && entry.trials > 1 && h("span", `${entry.passed} of ${entry.trials} passed`)),
      !wrong && entry.tools.length > 0 && h("code.tools", entry.tools.join(", ")),
      report.choices.model.length > 1 && h("span.badge", entry.model),
      ran && seconds >= 0 && h("span.time", duration(seconds)),
    ),
  );
}

function whyView(entry, isError, open) {
  const result = explainingTrial(entry.results);
  const message = result.checks.find((check) => !check.passed && !isError)?.message ?? result.error ?? "";
  const line = h("span.preview", sentence(message.slice(0, 300).replace(/(?<![:\s])\s*\n\s*/g, " · ")));
  return folded(".why", [h("span.when-open", { "data-label": "Why" }), line], () => reasonsView(entry), open);
}

/** Draws the card of a cause. An error that its cases share is shown once. */
function groupView(group, entry) {
  const head = [causeTitle(group), standingBadge(group.standing), h("span.size.muted")];
  const common = [
    group.shared && errorView(explainingTrial(entry.results)),
    group.record &&
      h("div", h("p.where", group.cases > 1 ? "Record them" : "Record it"), commandView(group.record)),
  ].filter(Boolean);
  const tone = group.standing === "known" ? "skipped" : group.error ? "error" : "failed";
  return h(`section.card.group.${tone}`, h("h2", head), common.length > 0 && h(".reasons", common), h("ul"));
}

async function appendRow(rows, entry) {
  const group = report.groups[entry.group];
  const key = group ?? entry.suite;
  if (rows.lastChild?.key !== key) {
    const card = group ? groupView(group, entry) : h("section.card.suite", h("h2", entry.suite), h("ul"));
    rows.append(Object.assign(card, { key }));
  }
  const list = rows.lastChild.querySelector(":scope > ul");
  const wrong = sum(report.groups.map((each) => (each.standing === "known" ? 0 : each.cases)));
  const open = !query && group?.standing !== "known" && (wrong <= FEW_WRONG || !rows.querySelector(".why"));
  const snippet = await snippetView(entry);
  list.append(
    h(
      "li",
      rowLink(entry),
      snippet && markHits(snippet),
      group && !group.shared && whyView(entry, group.error, open),
    ),
  );
}

/** Lists the group of each case of the unfiltered report, without reading its index. */
function allListed() {
  const entries = Array(caseCount).fill({ group: null });
  let start = 0;
  report.groups.forEach(({ cases }, group) => entries.fill({ group }, start, (start += cases)));
  return entries;
}

/** Draws a list that can grow. `entries` is read again at each call of the function that is returned. */
function growingList(list, entries, state) {
  const rows = h(".rows");
  const more = h("button.more", { hidden: true, onclick: showMore });
  const most = state.q || state.cause ? Infinity : MOST_IN_GROUP;
  const sizes = new Map(); // This counts the cases of each group that fit the filters.
  let [next, shown, counted, limit] = [0, 0, 0, PAGE_SIZE];
  let drawing = Promise.resolve();
  const isBeyond = (i) => entries[i]?.group != null && entries[i - most]?.group === entries[i].group;

  async function drawRows() {
    for (; next < entries.length && (shown < limit || isBeyond(next)); next++) {
      if (!isBeyond(next)) {
        await appendRow(
          rows,
          await loadCase(entries[next].position ?? next, query ? parseTrials : JSON.parse),
        );
        shown++;
      } else if (!isBeyond(next - 1)) {
        const target = href({ ...state, cause: entries[next].group });
        rows.lastChild.append(h("a.rest", { href: target }, "Show all with this cause →"));
      }
    }
    for (; entries[counted]?.group != null; counted++) {
      const group = report.groups[entries[counted].group];
      sizes.set(group, (sizes.get(group) ?? 0) + 1);
    }
    for (const card of rows.querySelectorAll(".group"))
      replace(card.querySelector(".size"), count(sizes.get(card.key), "case"));
    more.hidden = next >= entries.length;
    more.textContent = `Show more (${number(entries.length - next)} left)`;
  }
  const draw = () => (drawing = drawing.then(drawRows));

  async function showMore() {
    const first = shown;
    limit += 2 * PAGE_SIZE;
    await draw();
    rows.querySelectorAll("a.row")[first].focus({ preventScroll: true });
  }
  replace(list, rows, more);
  return draw;
}

/** Draws the tabs and the list. It resolves after the first page or a short wait, while a long search goes on. */
async function showList({ tabs, status, list }, state) {
  const isFiltered = FILTERS.some((name) => state[name] != null);
  const entries = (list.entries = isFiltered ? [] : allListed());
  const draw = growingList(list, entries, state);
  replace(status);
  if (!isFiltered) {
    replace(tabs, verdictTabs(state, totalCounts()));
    return draw();
  }

  async function scan() {
    const counts = new Map();
    let rested = performance.now();
    for await (const found of search(state)) {
      if (list.entries !== entries) return; // A newer search has begun.
      for (const entry of found) {
        for (const tab of [null, ...tabsOf(entry).filter(Boolean)])
          counts.set(tab, (counts.get(tab) ?? 0) + 1);
        if (inTab(entry, state.verdict)) entries.push(entry);
      }
      await draw();
      if (performance.now() - rested < 50) continue;
      replace(tabs, verdictTabs(state, counts));
      replace(status, `Searching… ${number(entries.length)} so far`);
      await pause();
      rested = performance.now();
    }
    if (list.entries !== entries) return;
    replace(tabs, verdictTabs(state, counts));
    const clear = h("a", { href: "#" }, "Clear filters");
    replace(status, `${number(entries.length)} of ${count(caseCount, "case")}`, clear);
    if (!entries.length) list.append(h("p.empty", "No case fits these filters."));
  }
  await Promise.race([scan(), pause(200)]);
}
