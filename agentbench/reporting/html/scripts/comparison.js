// Draws the comparison of models or runs: the answer first, then the figures behind it.

const PAIR_VERDICTS = {
  better: ["passed", "Better"],
  no_worse: ["passed", "No worse"],
  worse: ["failed", "Worse"],
  inconclusive: ["skipped", "Inconclusive"],
};

function caseList(title, cases, draw) {
  const list = h("ul.cases");
  const item = (each) => h("li", draw(each, caseName(each)));
  return cases.length > 0 && h("details", h("summary", title), list, paged(list, cases, item, 10));
}

function scoreDifferenceView({ name, a, b, interval, verdict }) {
  const [tone, word] = PAIR_VERDICTS[verdict];
  const signed = (x) => (x > 0 ? "+" : "") + scoreText(x);
  const figures = `${scoreText(a)} → ${scoreText(b)} (difference ${interval.map(signed).join(" to ")})`;
  return h("p.meta", h("b", name), h("span", figures), h(`span.badge.${tone}`, word));
}

function pairView(pair, index, margin) {
  const [tone, word] = PAIR_VERDICTS[pair.verdict];
  const list = (name, title) =>
    caseList(title, pair[name], (each, text) => [
      h("a", { href: caseHref({ ...each, model: pair.a }, { vs: pair.b, list: `${index}.${name}` }) }, text),
      "a" in each && h("span.muted", `${percent(each.a)} → ${percent(each.b)}`),
    ]);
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
      pair.scores.map(scoreDifferenceView),
      h(
        ".flips",
        list("regressed", `${count(pair.regressed.length, "case")} got worse`),
        list("improved", `${count(pair.improved.length, "case")} got better`),
        list("left_out", `${number(pair.left_out.length)} left out`),
        list("edited", `${number(pair.edited.length)} edited in between`),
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
  const judged = models.flatMap((summary) => summary.suites).filter((part) => part.cases);
  const suites = [...new Set(judged.map(({ suite }) => suite))].sort();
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

/** Lists the cases of the pair's list, or of the grid, that a case was opened from. */
async function comparisonCases(state) {
  const [index, name] = (state.list ?? "").split(".");
  const pair = (await pageData("comparison")).pairs[index];
  return pair?.[name]?.map((each) => ({ ...each, model: pair.a, vs: pair.b })) ?? gridCases(state);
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
      h("h1", report.run.gate ? [icon(report.headline.tone, null), report.headline.text] : "Comparison"),
      h(
        "p.meta",
        sourceBadges(),
        h("span", `${count(rows.length, "case")} on ${count(models.length, SIDE)}`),
      ),
    ),
    h(
      ".rows",
      pairs.map((pair, i) => pairView(pair, i, margin)),
    ),
    cautions.length > 0 && h("p.note.after", cautions.join("\n")),
    judged && [
      h(".charts", ratesChart(models), costChart(models)),
      figuresTable(models),
      suitesTable(models),
      most > 0 &&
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
