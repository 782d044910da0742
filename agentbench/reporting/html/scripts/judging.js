// Draws the judge's findings, lets a reader mark them right or wrong, and saves the marks as labels.

const LABELS_KEY = `labels ${report.run.started} ${report.command}`;
const labels = new Map(stored(LABELS_KEY)); // Each is a row of the file that `calibrate` takes.
const saveButton = h("button.save", { onclick: saveLabels });

function showLabelCount() {
  saveButton.hidden = !labels.size;
  saveButton.textContent = `Save ${count(labels.size, "label")}`;
}

function saveLabels() {
  const lines = [...labels.values()].map((label) => `${JSON.stringify(label)}\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  h("a", { href: url, download: "labels.jsonl" }).click();
}

function markButtons(result, finding) {
  const { suite, case: name, own_model: model, variant = "base", trial } = result;
  // Labels are for one run, so a report of several runs of this side takes none.
  if (result.model !== (variant === "base" ? model : `${model}+${variant}`)) return null;
  const row = { suite, case: name, model, variant, trial, name: finding.name };
  const key = JSON.stringify(row);
  const button = (text, met) => h("button", { onclick: () => mark(met), "data-met": String(met) }, text);
  const buttons = [button("Right", finding.met), button("Wrong", !finding.met)];
  function show() {
    for (const each of buttons) each.ariaPressed = each.dataset.met === String(labels.get(key)?.met);
  }
  function mark(met) {
    if (labels.get(key)?.met === met) labels.delete(key);
    else labels.set(key, { ...row, met });
    stored(LABELS_KEY, [...labels]);
    forgetOtherCases();
    showLabelCount();
    show();
  }
  show();
  return h(
    "p.marks",
    { role: "group", "aria-label": `Mark the verdict on ${finding.name}` },
    "The judge is",
    buttons,
  );
}

function findingView(result, finding) {
  const { name, criterion, met, value, scale, at_least: least, votes, reason } = finding;
  // A label is for a whole trial, in which the worst finding of a name counts.
  const [worst] = result.findings
    .filter((each) => each.name === name)
    .sort((a, b) => a.met - b.met || a.value - b.value);
  const figures = [
    scale && `${value} of ${scale}, needs ${least}`,
    votes.length > 1 && `votes ${votes.join(", ")}`,
  ];
  return h(
    ".finding",
    h(
      "p.meta",
      h("b", "Judge: ", name),
      h(`span.badge.${met ? "passed" : "failed"}`, met ? "met" : "not met"),
      figures.filter(Boolean).map((text) => h("span", text)),
    ),
    criterion !== name && h("p.muted", criterion),
    clipped("p.verbatim", reason, 6),
    finding === worst && markButtons(result, finding),
  );
}
