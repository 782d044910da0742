// Draws what `explore` found, and how hard it tried each rule and each tool.

const MOST_STATE_ROWS = 8;
const RULE_ICONS = { broken: "failed", unjudged: "error", not_explored: "skipped" };

function sequenceView({ suite, title, message, steps, state }) {
  const step = ({ call, args, parallel }) =>
    h("li", h("code", `${call} ${JSON.stringify(args)}`), parallel && h("span.muted", " in the same reply"));
  const change = ({ path, before, after }) => h("p.where", h("code", `${path}: ${before} → ${after}`));
  return h(
    "article.card.survivors",
    h("h3.meta", h("a", { href: caseHref({ suite, case: title, model: "fake" }) }, `${suite} › ${title}`)),
    h(".words", h("ol", steps.map(step))),
    h(".words", h("p.message", sentence(message)), state.slice(0, MOST_STATE_ROWS).map(change)),
  );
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
  return [
    pageHead(
      findings.length ? count(findings.length, "finding") : "No finding",
      `In the model's place, ${count(examples, "sequence")} of calls were tried, with seed ${seed}. ` +
        "What was not found may still be possible.",
    ),
    findings.length > 0 && section("What a model could do", null, h(".rows", findings.map(sequenceView))),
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
