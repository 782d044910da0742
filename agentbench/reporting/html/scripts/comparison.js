// Draws the comparison of models or runs: the answer first, then the figures behind it.

const PAIR_VERDICTS = {
  better: ["passed", "Better"],
  no_worse: ["passed", "No worse"],
  worse: ["failed", "Worse"],
  inconclusive: ["skipped", "Inconclusive"],
};

function caseList(title, cases, draw) {
  const list = h("ul.cases");
  const item = (each) => h("li", draw(each, [h("span.muted", each.suite, " › "), each.case]));
  return cases.length > 0 && h("details", h("summary", title), list, paged(list, cases, item, 10));
}

function pairView(pair, margin) {
  const [tone, word] = PAIR_VERDICTS[pair.verdict];
  const link = (each, name) => h("a", { href: caseHref({ ...each, model: pair.a }, { vs: pair.b }) }, name);
  const flipped = (each, name) => [
    link(each, name),
    h("span.muted", `${percent(each.a)} → ${percent(each.b)}`),
  ];
  return h(
    `article.card.pair.${tone}`,
    h(
      ".words",
      h(
        "h2",
        icon(tone, null),
        h("span", h("span.verdict", word, ": "), pair.b, h("span.muted", " against "), pair.a),
      ),
      h("p", pair.statement),
      h(
        ".flips",
        caseList(`${count(pair.regressed.length, "case")} got worse`, pair.regressed, flipped),
        caseList(`${count(pair.improved.length, "case")} got better`, pair.improved, flipped),
        caseList(`${number(pair.left_out.length)} left out`, pair.left_out, link),
        caseList(`${number(pair.edited.length)} edited in between`, pair.edited, link),
      ),
    ),
    pair.difference != null && differenceChart(pair, margin),
  );
}

function figuresTable(models) {
  const k = Math.min(...models.map((summary) => Object.keys(summary.pass_hat_k).length).filter(Boolean));
  const repeated = k > 1 && Number.isFinite(k);
  const headings = [
    "Model",
    "Cases",
    "Pass rate",
    repeated && `pass@${k}`,
    repeated && `pass^${k}`,
    "Tokens in",
    "Tokens out",
    "Cost",
    "Time, p50",
    "Time, p95",
  ];
  const cells = (summary) => [
    modelLabel(summary.model, models.indexOf(summary)),
    number(summary.cases),
    rateText(summary),
    ...(repeated ? [known(summary.pass_at_k[k], percent), known(summary.pass_hat_k[k], percent)] : []),
    known(summary.input_tokens, number),
    known(summary.output_tokens, number),
    known(summary.cost, dollars),
    known(summary.latency?.p50, duration),
    known(summary.latency?.p95, duration),
  ];
  const lead = [
    repeated && `pass@${k}: at least one of ${k} trials passes. pass^${k}: all ${k} pass. `,
    models.some((summary) => summary.latency?.recorded) && "Replays report the time that the recording took.",
  ]
    .filter(Boolean)
    .join("");
  return section(
    "Figures",
    lead || null,
    h(".figures", table("Figures", headings.filter(Boolean), models, cells)),
  );
}

function suitesTable(models) {
  const suites = [...new Set(models.flatMap((summary) => summary.suites.map(({ suite }) => suite)))];
  const rate = (part) => (part ? rateText(part) : "not run");
  const cells = (name) => [
    name,
    ...models.map((summary) => rate(summary.suites.find(({ suite }) => suite === name))),
  ];
  const headings = ["Suite", ...models.map((summary, i) => modelLabel(summary.model, i))];
  return (
    suites.length > 1 &&
    section("Pass rate by suite", null, h(".figures", table("Pass rate by suite", headings, suites, cells)))
  );
}

async function comparisonPage(state) {
  const { models, pairs, margin, notes } = await pageData("comparison");
  const rows = await gridRows();
  const most = Math.max(...models.flatMap((summary) => Object.values(summary.failures)));
  const cautions = [...report.headline.caveats, ...notes];
  const judged = models.some((summary) => summary.cases);
  return [
    h(
      "header.page-head",
      h("h1", "Comparison"),
      h(
        "p.meta",
        sourceBadges(),
        h("span", `${count(rows.length, "case")} on ${count(models.length, "model")}`),
      ),
    ),
    cautions.length > 0 && h("p.note", cautions.join("\n")),
    judged && h(".charts", ratesChart(models), costChart(models)),
    h(
      ".rows",
      pairs.map((pair) => pairView(pair, margin)),
    ),
    judged && [
      figuresTable(models),
      suitesTable(models),
      section(
        "Commonest failures",
        "Trials that failed, by what went wrong.",
        h(
          ".tiles.wide",
          models.map((summary, i) => failuresChart(summary, i, most)),
        ),
      ),
    ],
    gridSection(
      rows,
      models.map(({ model }) => model),
      state,
    ),
    await exampleSection(rows),
  ];
}
