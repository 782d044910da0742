// Draws the mutants that the suites let through, by case, with the YAML that would catch them.

const CAUSES = new Map([
  ["dropped", "A call is left out"],
  ["repeated", "A call is made twice"],
  ["reordered", "Calls come in another order"],
  ["early", "A call comes a turn early"],
  ["replaced", "Another tool is called"],
  ["added", "A call that nobody asked for"],
  ["missing_argument", "An argument is missing"],
  ["other_type", "An argument has another type"],
  ["other_value", "An argument has another value"],
  ["swapped", "Two arguments are swapped"],
  ["empty_reply", "The reply is empty"],
  ["other_number", "The reply has another number"],
]);

const distinct = (items) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

function scoreTile(label, { caught, survived, intended, unjudged }) {
  const rest = [
    `${number(survived)} survived`,
    intended > 0 && `${number(intended)} intended`,
    unjudged > 0 && `${number(unjudged)} could not be judged`,
  ];
  return tile(label, caught, caught + survived + unjudged, h("p.where", rest.filter(Boolean).join(" · ")));
}

function suggestionView({ path, yaml, replaces }) {
  const turn = path[0] === "turns" ? `turn ${path[1] + 1}` : "the case";
  const place = path.at(-1) === "expect" ? `the \`expect\` of ${turn}` : turn;
  const words = replaces
    ? `To catch it, replace the key of this name in ${place}:`
    : `To catch it, add to ${place}:`;
  return [h("p.where", sentence(words)), copyable(yaml.trimEnd())];
}

function mutatedCase(each) {
  return [
    h("a", { href: caseHref(each) }, caseName(each)),
    each.file && h("code.muted", `${each.file}:${each.line}`),
    report.choices.model.length > 1 && each.model && h("span.badge", each.model),
  ];
}

function survivorNotes({ turn, rows, all_rows: allRows, suggestion }) {
  const none = !rows
    ? "No check was found that catches this."
    : allRows
      ? "No check was found that catches this and fits every row."
      : "A check must fit every row, so none is suggested until all are mutated.";
  const remarks = [
    turn > 1 && `In turn ${turn}.`,
    rows > 1 && `Likewise in ${count(rows - 1, "more row")}.`,
    !suggestion && none,
  ];
  return remarks.filter(Boolean).map((remark) => ` ${remark}`);
}

/** Draws the survivors of one case. Each suggestion stands once, so that all of them can be pasted. */
function survivorsView(survivors) {
  const suggestions = distinct(survivors.map((each) => each.suggestion).filter((each) => each?.yaml));
  const freedoms = distinct(survivors.map((each) => each.intended));
  const finding = (each) => h("li.message", sentence(each.mutation), h("span.muted", survivorNotes(each)));
  return h(
    "article.card.survivors",
    h("h3.meta", mutatedCase(survivors[0])),
    h(
      ".words",
      h("ul", survivors.map(finding)),
      h("details", h("summary", "If this is intended"), copyable(["intended:", ...freedoms].join("\n  - "))),
    ),
    h(".words", suggestions.map(suggestionView)),
  );
}

const byCase = (items) => [
  ...Map.groupBy(items, (each) => JSON.stringify([each.suite, each.case, each.model])).values(),
];

function survivorsSection(survivors) {
  const causes = [...Map.groupBy(survivors, (each) => each.cause)];
  const badge = ([cause, own]) => h("span.badge", `${CAUSES.get(cause) ?? cause}: ${number(own.length)}`);
  const rows = h(".rows");
  return section(
    "What would pass",
    null,
    h("p.meta.causes", causes.map(badge)),
    rows,
    paged(rows, byCase(survivors), survivorsView, 20),
  );
}

async function mutationCases() {
  const { survivors, not_mutated: notMutated } = await pageData("mutation");
  return byCase([...survivors, ...notMutated]).map(([{ suite, case: name, model }]) => ({
    suite,
    case: name,
    model,
  }));
}

async function mutationPage() {
  const findings = await pageData("mutation");
  const { cases, mutants, unjudged, calls, replies, survivors, not_mutated: notMutated } = findings;
  const scored = calls.score != null || replies.score != null;
  const title = survivors.length
    ? `${count(survivors.length, "wrong behaviour")} would pass`
    : !scored
      ? "Nothing was scored"
      : unjudged
        ? `${count(unjudged, "wrong behaviour")} could not be judged`
        : "No wrong behaviour got through";
  const left = notMutated.length ? ` ${count(notMutated.length, "case")} could not be mutated.` : "";
  return [
    pageHead(
      title,
      `${count(mutants, "mutant")} of ${count(cases, "passing case")}: each is the real conversation with one thing gone wrong.${left}`,
    ),
    h(".tiles", scoreTile("Calls: mutants caught", calls), scoreTile("Replies: mutants caught", replies)),
    survivors.length > 0 && survivorsSection(survivors),
    notMutated.length > 0 &&
      section(
        "Not mutated",
        "These cases are in no score.",
        table("Not mutated", ["Case", "Reason"], notMutated, (each) => [
          h("p.meta", mutatedCase(each)),
          each.reason,
        ]),
      ),
  ];
}
