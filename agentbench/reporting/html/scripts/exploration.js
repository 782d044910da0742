// Draws what `explore` found, and how hard it tried each rule and each tool.

const MOST_STATE_ROWS = 8;
const RULE_ICONS = { broken: "failed", unjudged: "error", not_explored: "skipped" };

/** Draws a finding. `steps` are its calls as `parseExact` reads them, since a boundary's digits matter. */
function sequenceView({ suite, title, message, state }, steps) {
  const stepItem = (step) =>
    h(
      "li",
      h(".call", signatureView({ name: step.get("call"), args: step.get("args") })),
      step.get("parallel") && h("span.where", "in the same reply"),
    );
  const change = ({ path, before, after }) => h("p.where", h("code", `${path}: ${before} → ${after}`));
  const changes = h(".words");
  return h(
    "article.card.survivors",
    h("h3.meta", h("a", { href: caseHref({ suite, case: title, model: "fake" }) }, `${suite} › ${title}`)),
    h(".words", h("ol", steps.map(stepItem))),
    h(".words", messageView(message), changes, paged(changes, state, change, MOST_STATE_ROWS)),
  );
}

/** Draws the title. A search that could not judge something must not read as a clean one. */
function explorationTitle(findings) {
  const unjudged =
    report.cases.error && h("a", { href: href({ verdict: "error" }) }, count(report.cases.error, "error"));
  return [
    report.headline.tone !== "passed" && icon(report.headline.tone, null),
    h(
      "span",
      findings.length ? count(findings.length, "finding") : "No finding",
      unjudged && [", ", unjudged],
    ),
  ];
}

function exploredRuleCells({ suite, rule, status, text }) {
  const sign = RULE_ICONS[status] && icon(RULE_ICONS[status], null);
  return [h("code", rule), suite, h("span.rule-status", sign, text)];
}

function exploredToolCells({ suite, name, calls, without_error: worked }) {
  return [h("code", name), suite, number(calls), worked ? number(worked) : mark(false, "", "Never")];
}

async function explorationCases() {
  const { findings } = await pageData("exploration");
  return findings.map(({ suite, title }) => ({ suite, case: title, model: "fake" }));
}

async function explorationPage() {
  const { seed, examples, findings, suites } = await pageData("exploration");
  const all = (key) => suites.flatMap((each) => each[key].map((row) => ({ suite: each.suite, ...row })));
  const caveats = suites.flatMap((each) =>
    each.caveats.map((text) => h("p.message", `${each.suite}: ${text}`)),
  );
  const rules = all("rules");
  const written = parseExact(await readBlock("exploration")).get("findings");
  const findingCard = (finding, i) => sequenceView(finding, written[i].get("steps"));
  return [
    pageHead(
      explorationTitle(findings),
      `In the model's place, ${count(examples, "sequence")} of calls were tried, with seed ${seed}. ` +
        "What was not found may still be possible.",
    ),
    findings.length > 0 && section("What a model could do", null, h(".rows", findings.map(findingCard))),
    caveats.length > 0 && section("What the search could not tell", null, caveats),
    rules.length > 0 &&
      section("Rules", null, table("Rules", ["Rule", "Suite", "Outcome"], rules, exploredRuleCells)),
    section(
      "Tools",
      null,
      table("Tools", ["Tool", "Suite", "Calls", "Without an error"], all("tools"), exploredToolCells),
    ),
  ];
}
