// Draws checks and errors, with the difference between what was expected and what came.

const WRONG = ["failed", "error"];

function dedented(lines) {
  const indent = lines.reduce(
    (least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least),
    Infinity,
  );
  return lines.map((line) => line.slice(indent));
}

// Each pattern has four groups: a lead, the value that was expected, words in between, and the value that came.
const DIFFERENCES = [
  /^([^"\n]*?(?<!not )expected )((?:"(?:[^"\\\n]|\\.)*"|[^"\n])*?)(, got |, but it is )(.*)/,
  /^( *recorded {2})(.*)(\n *now +)(.*)/,
];

function differenceView(text) {
  const [, lead, wanted, between, got] = DIFFERENCES.map((each) => each.exec(text)).find(Boolean) ?? [];
  if (lead === undefined) return text;
  const sides = [h("span.wanted", wanted), h("span.got", got)];
  if (!/^(not|to|an?|at) /.test(wanted)) markDifferences(...sides); // A description has no words in common.
  const isLong = !between.includes("\n") && wanted.length + got.length > 70;
  return h(
    isLong ? "span.stacked" : "span",
    isLong ? lead.trimStart() : lead,
    sides[0],
    isLong ? [h("span.comma", ", "), between.slice(2)] : between,
    sides[1],
  );
}

function detailView(text, lines = 16) {
  const draw = (shown) => shown.split(/(\n(?! *now {2}))/).map(differenceView);
  return clipped("pre.detail", text, lines, draw);
}

/** Draws a message: its first line as a sentence, and further lines in columns. */
function messageView(message) {
  const [first, ...rest] = message.split("\n");
  const detail = dedented(rest).join("\n");
  return [clipped("p.message", first, 6, sentence), detail.trim() !== "" && detailView(detail)];
}

function quoteView({ file, line, column, lines }) {
  const numbered = dedented(lines).map((text, i) =>
    h("span.line", h("span.gutter", { "data-label": line + i }), h("span", text)),
  );
  return h(
    "figure.quote",
    h("figcaption", `${file}:${line}:${column}`),
    lines.length > 0 && h("pre", numbered),
  );
}

function checkView(check, label) {
  const verdict = check.passed ? "passed" : "failed";
  return h(
    `.check.${verdict}`,
    icon(verdict),
    h(
      ".body",
      label && h("p.where", label),
      messageView(check.message),
      check.quote && quoteView(check.quote),
    ),
  );
}

function errorView({ error, error_info: info }, label) {
  return h(
    ".check.error",
    icon("error"),
    h(
      ".body",
      h("p.where", info ? `error: ${info.kind}` : "error", label && [" · ", label]),
      messageView(error),
      info?.detail ? detailView(info.detail, 24) : null,
      info?.quote && quoteView(info.quote),
      info?.hint ? h("p.hint", sentence(info.hint)) : null,
    ),
  );
}

/** Returns the turn to show a check under, or `null` for the whole conversation. */
const turnToShow = ({ turns }, at) => (turns.length === 1 ? 1 : turns[at - 1] ? at : null);

/** Lists a trial's error and failed checks. Each has its `turn`, and a `view` that takes a label. */
function problemsOf(result) {
  const error = { at: result.error_info?.turn, view: (label) => errorView(result, label) };
  const failed = result.checks.filter((check) => !check.passed);
  return [
    ...(result.error == null ? [] : [error]),
    ...failed.map((check) => ({ at: check.turn, view: (label) => checkView(check, label) })),
  ].map(({ at, view }) => ({ turn: turnToShow(result, at), view }));
}

/** Draws the checks of a turn, or with `null` those of the whole conversation. */
function checksView(result, turn, withProblems = true) {
  const here = (each) => turnToShow(result, each.turn) === turn;
  const views = [
    ...problemsOf(result)
      .filter((each) => withProblems && each.turn === turn)
      .map((each) => each.view()),
    ...result.checks.filter((check) => check.passed && here(check)).map((check) => checkView(check)),
    ...(result.findings ?? []).filter(here).map((finding) => findingView(result, finding)),
  ];
  return views.length > 0 && h(".step.findings", h(".speaker", "Checks"), h(".checks", views));
}
