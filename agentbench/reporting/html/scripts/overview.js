// Draws the top of the first page: the verdict, the answers' sources, the counts and the filters.

const VERDICTS = ["failed", "error", "passed", "skipped"];

function verdictHeader() {
  const { run, headline, choices } = report;
  const trials = sum(Object.values(report.trials));
  const about = [
    choices.model.length > 1
      ? `${choices.model.length} models (a case counts once on each)`
      : !report.sources.fake && choices.model[0],
    trials > caseCount && count(trials, "trial"),
    run.shard && `shard ${run.shard.join(" of ")}`,
    run.exit_code === 0 &&
      run.command.some((word) => word.startsWith("--baseline")) &&
      "nothing new against the baseline",
    duration(run.seconds),
    run.started
      .replace("T", " ")
      .replace(/:\d\d(\.\d+)?(Z|\+00:00)$/, " UTC")
      .replace(/:\d\d(\.\d+)?(?=[+-])/, " "),
  ];
  const missing = Math.max(0, run.planned - trials) * (trials ? caseCount / trials : 1);
  const segments = [...VERDICTS.map((verdict) => [verdict, report.cases[verdict]]), ["missing", missing]];
  return h(
    `header.hero.${headline.tone}`,
    h("h1", icon(headline.tone, null), h("span", headline.text)),
    headline.caveats.length > 0 && h("p.caveats", headline.caveats.join(" ")),
    h(
      "p.meta",
      sourceBadges(),
      about.filter(Boolean).map((text) => h("span", text)),
      report.pages.includes("comparison") &&
        h("a", { href: href({ page: "comparison" }) }, "See the comparison →"),
      report.pages.includes("mutation") &&
        h("a", { href: href({ page: "mutation" }) }, "See what the checks would miss →"),
    ),
    h(
      ".bar",
      { "aria-hidden": "true" },
      segments.filter(([, n]) => n > 0).map(([kind, n]) => h(`span.${kind}`, { style: { flexGrow: n } })),
    ),
  );
}

function verdictTabs(state) {
  const tab = (verdict, text, n) =>
    h(
      n ? "a" : "a.none",
      {
        href: href({ ...state, verdict }),
        "aria-current": state.verdict === verdict && "true",
        "data-focus": text,
      },
      verdict && icon(verdict, null),
      text,
      h("b", number(n)),
    );
  return h(
    "nav.tabs",
    { "aria-label": "Verdict" },
    tab(undefined, "All", caseCount),
    VERDICTS.map((verdict) =>
      tab(
        verdict,
        { failed: "Failed", error: "Errors", passed: "Passed", skipped: "Skipped" }[verdict],
        report.cases[verdict] ?? 0,
      ),
    ),
    report.flaky > 0 && tab("flaky", "Flaky", report.flaky),
  );
}

function filterMenu(name, state) {
  const values = new Set(report.choices[name]);
  if (state[name] != null) values.add(state[name]);
  else if (values.size < (["suite", "model"].includes(name) ? 2 : 1)) return null;
  const choices = [[undefined, `All ${name}s`], ...[...values].map((value) => [value, value])];
  const select = menu(`Filter by ${name}`, choices, state[name], (value) => go({ [name]: value }));
  select.classList.toggle("set", state[name] != null);
  return select;
}

async function resultsPage(state) {
  const tabs = h("div", verdictTabs(state));
  const list = h(".list");
  const status = h("p.status", { role: "status" });
  // Typing redraws only the list, and adds nothing to the browser's history.
  function oninput({ target }) {
    const typed = { ...route(), q: target.value || undefined };
    history.replaceState(history.state, "", href(typed));
    replace(tabs, verdictTabs(typed));
    showList(list, status, typed);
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
  await showList(list, status, state);
  return [
    verdictHeader(),
    report.run.notes?.map((note) => h("p.note", sentence(note))),
    tabs,
    h(
      ".filters",
      { role: "search" },
      box,
      Object.keys(report.choices).map((name) => filterMenu(name, state)),
    ),
    status,
    list,
  ];
}
