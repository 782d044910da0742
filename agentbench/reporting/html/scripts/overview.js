// Draws the top of the first page: the verdict, the answers' sources, the counts and the filters.

const VERDICTS = { failed: "Failed", error: "Errors", passed: "Passed", skipped: "Skipped" };

function verdictHeader() {
  const { run, headline, choices } = report;
  const trials = sum(Object.values(report.trials));
  const about = [
    choices.model.length > 1
      ? `${choices.model.length} ${SIDE}s (a case counts once on each)`
      : !report.sources.fake && !report.sources.log && choices.model[0],
    trials > caseCount && count(trials, "trial"),
    run.shard && `shard ${run.shard.join(" of ")}`,
    run.seconds > 0 && duration(run.seconds),
    moment(run.started),
    run.git && `commit ${run.git.commit.slice(0, 7)}${run.git.dirty ? " + changes" : ""}`,
    run.spent?.model_calls > 0 &&
      `${count(run.spent.model_calls, "live request")}, ${run.spent.cost == null ? "cost unknown" : dollars(run.spent.cost)}`,
    run.sequential &&
      `${run.sequential.verdict.replace("_", " ")} after ${count(run.sequential.cases, "case")}`,
  ];
  const missing = Math.max(0, run.planned - trials) * (trials ? caseCount / trials : 1);
  const counts = { ...report.cases, missing };
  const segments = [...Object.keys(VERDICTS), "missing"].filter((kind) => counts[kind] > 0);
  return h(
    `header.hero.${headline.tone}`,
    h("h1", icon(headline.tone, null), h("span", headline.text)),
    headline.caveats.length > 0 && h("p.caveats", headline.caveats.join(" ")),
    report.comparisons.map((text) => h("p.compared", text)),
    h(
      "p.meta",
      sourceBadges(),
      about.filter(Boolean).map((text) => h("span", text)),
      report.pages.includes("comparison") &&
        h("a", { href: href({ page: "comparison" }) }, "See the comparison →"),
      report.pages.includes("mutation") &&
        h("a", { href: href({ page: "mutation" }) }, "See what the checks would miss →"),
    ),
    run.gate?.passed !== false &&
      h(
        ".bar",
        { "aria-hidden": "true" },
        segments.map((kind) => h(`span.${kind}`, { style: { flexGrow: counts[kind] } })),
      ),
  );
}

/** Counts the cases under each tab when nothing is filtered. `null` stands for all. */
function totalCounts() {
  const counts = new Map([[null, caseCount], ["flaky", report.flaky], ...Object.entries(report.cases)]);
  for (const { standing, cases } of report.groups)
    if (standing) counts.set(standing, (counts.get(standing) ?? 0) + cases);
  return counts;
}

function verdictTabs(state, counts) {
  const totals = totalCounts();
  const tab = ([verdict, text]) =>
    h(
      counts.get(verdict) ? "a" : "a.none",
      {
        href: href({ ...state, verdict }),
        "aria-current": (state.verdict ?? null) === verdict && "true",
        "data-focus": text,
      },
      ICONS[verdict] && icon(verdict, null),
      text,
      h("b", number(counts.get(verdict) ?? 0)),
    );
  const present = (tabs) => tabs.filter(([name]) => totals.get(name));
  const tabs = [
    [null, "All"],
    ...present(Object.entries(STANDINGS)),
    ...Object.entries(VERDICTS),
    ...present([["flaky", "Flaky"]]),
  ];
  return h("nav.tabs", { "aria-label": "Verdict" }, tabs.map(tab));
}

/** Draws how often the logged conversations broke each rule. */
function rulesView(rules, state) {
  const cells = ({ id, rule, judged, violations, rate, interval, unknown_tools: unknown }) => [
    [
      h(
        violations ? "a" : "span",
        { href: violations > 0 && href({ rule: id }), "aria-current": state.rule === id && "true" },
        h("code", rule),
      ),
      unknown && h("p.stop", `No log offers or calls ${unknown.join(", ")}.`),
    ],
    `${number(violations)} of ${number(judged)}`,
    h(".share.failed", rateText({ pass_rate: rate, interval }), rate != null && shareBar(rate)),
  ];
  const worst = rules.toSorted((a, b) => b.violations - a.violations);
  return h(
    ".rules",
    table("Violations by rule", ["Rule", "Violations", "Rate (95% interval)"], worst, cells),
  );
}

function filterMenu(name, state) {
  const values = new Set(report.choices[name]);
  if (state[name] != null) values.add(state[name]);
  else if (values.size < (["suite", "model", "variant"].includes(name) ? 2 : 1)) return null;
  const choices = [[undefined, `All ${name}s`], ...[...values].map((value) => [value, value])];
  const select = menu(`Filter by ${name}`, choices, state[name], (value) => go({ [name]: value }));
  select.classList.toggle("set", state[name] != null);
  return select;
}

async function resultsPage(state) {
  const parts = { tabs: h("div"), status: h("p.status", { role: "status" }), list: h(".list") };
  // Typing redraws only the list, and adds nothing to the browser's history.
  function oninput({ target }) {
    const typed = { ...route(), q: target.value || undefined };
    replaceRoute(typed);
    showList(parts, typed);
  }
  const box = h("input", {
    type: "search",
    value: state.q,
    oninput,
    placeholder: "Search cases, messages, calls and reasons",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    "data-focus": "search",
    spellcheck: "false",
  });
  await showList(parts, state);
  return [
    verdictHeader(),
    report.run.notes?.map((note) => h("p.note", sentence(note))),
    report.run.rules?.length > 0 && rulesView(report.run.rules, state),
    parts.tabs,
    h(
      ".filters",
      { role: "search" },
      box,
      Object.keys(report.choices).map((name) => filterMenu(name, state)),
    ),
    parts.status,
    parts.list,
  ];
}
