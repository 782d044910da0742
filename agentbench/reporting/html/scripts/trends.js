// Draws how each side's pass rate, and its failing and flaky cases, went from run to run.

function trendChart(runs) {
  const x = (i) => at((i + 0.5) / runs.length);
  const y = (rate) => at(1 - rate);
  const judged = [...runs.entries()].filter(([, run]) => run.pass_rate != null);
  const describe = (run) => `${run.run}: ${rateText(run)}`;
  const step = Math.ceil(runs.length / 12);
  const point = ([i, run], n) => [
    n > 0 &&
      svg("line", {
        class: "trend",
        x1: x(judged[n - 1][0]),
        y1: y(judged[n - 1][1].pass_rate),
        x2: x(i),
        y2: y(run.pass_rate),
      }),
    svg("line", { class: "whisker", x1: x(i), x2: x(i), y1: y(run.interval[0]), y2: y(run.interval[1]) }),
    svg("circle", { cx: x(i), cy: y(run.pass_rate), r: 5.5 }, svg("title", {}, describe(run))),
  ];
  const ticks = runs.map((_, i) => i % step === 0 && tick((i + 0.5) / runs.length, 1, i + 1, { dy: 24 }));
  return h(
    "figure.card.chart",
    h("figcaption", "Pass rate by run ", h("span.muted", "with its 95% interval")),
    chart("plot accent", runs.map(describe).join("; "), rateLines(), ticks, judged.map(point)),
  );
}

function runsTable(runs) {
  const commit = (git) => git && h("code", git.commit.slice(0, 7), git.dirty && " + changes");
  const cells = (run) => [
    [h("span.muted", `${runs.indexOf(run) + 1} `), h("a", { href: href({ model: run.label }) }, run.run)],
    run.started && moment(run.started),
    commit(run.git),
    rateText(run),
    known(run.cost, dollars),
  ];
  return h(".figures.runs", table("Runs", ["Run", "Started", "Commit", "Pass rate", "Cost"], runs, cells));
}

function historiesView(title, list, cases, runs) {
  function outcome(each, rate, i) {
    if (rate == null) return icon("skipped", "not judged");
    const target = caseHref({ ...each, model: runs[i].label }, { list });
    const label = `${runs[i].run}: ${percent(rate)}`;
    return h(
      "a",
      { href: target, title: label },
      icon(rate === 1 ? "passed" : rate ? "flaky" : "failed", label),
    );
  }
  const row = (each) =>
    h(
      "li",
      h(
        "span",
        caseName(each),
        each.since && h("span.muted", each.ever_passed ? ` · since ${each.since}` : " · never passed"),
      ),
      h(
        "span.strip",
        each.rates.map((rate, i) => outcome(each, rate, i)),
      ),
    );
  const rows = h("ul.cases");
  return cases.length > 0 && h(".card.histories", h("h3", title), rows, paged(rows, cases, row, 15));
}

async function trendsPage() {
  const timelines = await pageData("trends");
  const sideView = ({ side, runs, failing, flaky }, i) =>
    section(
      side,
      null,
      h(
        ".rows",
        trendChart(runs),
        historiesView("Began to fail", `${i}.failing`, failing, runs),
        historiesView("Flaky", `${i}.flaky`, flaky, runs),
        runsTable(runs),
      ),
    );
  return [pageHead("Trends", "Each model or variant through its runs, the oldest first."), timelines.map(sideView)];
}

/** Lists the cases of the table that a case was opened from, on the same run. */
async function trendCases({ list = "", on }) {
  const [side, name] = list.split(".");
  return (await pageData("trends"))[side]?.[name]?.map((each) => ({ ...each, model: on }));
}
