// Draws the scores of a run by name and tag, and how far its judge agrees with labels.

const scoreText = (score) => score.toFixed(2);

function scoreSection([name, rows]) {
  const models = report.choices.model.filter((model) => rows.some((row) => row.model === model));
  const [least, most] = [
    Math.min(0, ...rows.map((row) => row.least)),
    Math.max(1, ...rows.map((row) => row.most)),
  ];
  function cell(row) {
    if (!row) return h("span.muted", "not scored");
    const target = href({ model: row.model, tag: row.tag });
    return h(
      ".share",
      h("span", h("b", scoreText(row.mean)), " · ", h("a", { href: target }, count(row.cases, "case"))),
      shareBar((row.mean - least) / (most - least)),
    );
  }
  const tags = [...Map.groupBy(rows, (row) => row.tag)].sort(([a], [b]) =>
    a === null || (b !== null && a < b) ? -1 : 1,
  );
  const cells = ([tag, own]) => [
    tag === null ? "All cases" : h("span.badge", tag),
    ...models.map((model) => cell(own.find((row) => row.model === model))),
  ];
  return section(name, null, table(name, ["Tag", ...models], tags, cells));
}

async function scoresPage() {
  const rows = await pageData("scores");
  return [
    pageHead("Scores", "Means over cases. A case counts once, however many trials it has."),
    [...Map.groupBy(rows, (row) => row.name)].map(scoreSection),
  ];
}

function calibrationSection([name, found]) {
  const range = (interval, format) =>
    interval && h("p.where", `95% interval: ${interval.map(format).join(" to ")}`);
  const figure = (label, value, ...more) => h(".card.tile", h("p.where", label), h("p.figure", value), more);
  const outOf = (n, total) => [number(n), h("span.muted", ` of ${number(total)}`)];
  const rate = (each) => [
    each.model,
    percent(each.judged),
    each.corrected == null ? "unknown" : rateText({ pass_rate: each.corrected, interval: each.interval }),
  ];
  const disagreement = (each) =>
    h(
      "li.disagreement",
      h(
        "p.meta",
        h("a", { href: caseHref(each, { trial: each.trial, list: name }) }, caseName(each)),
        h("span.badge.failed", each.label ? "False failure" : "False pass"),
      ),
      clipped("p.verbatim", each.reason, 4),
    );
  const list = h("ul.cases");
  return section(
    [icon(found.better_than_chance ? "passed" : "failed", null), name],
    found.statement,
    h(
      ".tiles",
      figure(
        `Agreement on ${count(found.labels, "label")}`,
        percent(found.agreement),
        range(found.agreement_interval, percent),
      ),
      figure(
        "Cohen's kappa",
        known(found.kappa, (x) => x.toFixed(2)),
        range(found.kappa_interval, (x) => x.toFixed(2)),
      ),
      figure(
        "False passes",
        outOf(found.false_passes, found.labels - found.labelled_met),
        range(found.false_pass_interval, percent),
      ),
      figure(
        "False failures",
        outOf(found.false_failures, found.labelled_met),
        range(found.false_failure_interval, percent),
      ),
    ),
    h(
      ".rows",
      table(`Pass rates on ${name}`, ["Model", "Judged as met", "Corrected"], found.pass_rates, rate),
      found.disagreements.length > 0 &&
        h(
          ".card.histories",
          h("h3", "Where the judge and the labels disagree"),
          list,
          paged(list, found.disagreements, disagreement, 10),
        ),
    ),
  );
}

async function calibrationPage() {
  const criteria = Object.entries(await pageData("calibration"));
  return [
    pageHead("The judge's calibration", "Its verdicts, held against labels."),
    criteria.map(calibrationSection),
  ];
}

const calibrationCases = async ({ list }) => (await pageData("calibration"))[list]?.disagreements;
