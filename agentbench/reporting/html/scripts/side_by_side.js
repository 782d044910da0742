// Draws two trials side by side, from the first step at which they differ.

/** Writes a value so that equal JSON gives equal text, whatever the order of its keys. */
function canonical(value) {
  if (!isContainer(value)) return JSON.stringify(value);
  const items = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${canonical(item)}`);
  return Array.isArray(value) ? `[${items}]` : `{${items.sort()}}`;
}

/** Returns a key for comparing steps, which ignores ids and the order of parallel calls. */
function stepKey(turn, { message, calls }) {
  if (message) return canonical([message.agent, message.text]);
  const inner = (call) =>
    hasChildren(turn, call) ? stepsOf(turn, call.id).map((step) => stepKey(turn, step)) : [];
  return calls
    .map((call) => canonical([call.name, call.args, call.result, call.error, inner(call)]))
    .sort()
    .join();
}

function timeline(result) {
  return result.turns.flatMap((turn, i) => [
    { turn: i + 1, stepKey: canonical(turn.user), view: () => bubble("user", "User", turn.user) },
    ...stepsOf(turn).map((step) => ({
      turn: i + 1,
      stepKey: stepKey(turn, step),
      view: () => stepView(turn, step),
    })),
  ]);
}

function sideBySide(...results) {
  const [a, b] = results.map(timeline);
  let shared = 0;
  while (shared < a.length && a[shared].stepKey === b[shared]?.stepKey) shared++;
  const parting = Math.min(a[shared]?.turn ?? Infinity, b[shared]?.turn ?? Infinity);
  const lastTurn = Math.max(...results.map((result) => result.turns.length));

  const common = a.slice(0, shared).map((step) => step.view());
  const latest = common.splice(-2);
  const head = (result) =>
    h("h3", icon(result.verdict), result.model, h("span.muted", `trial ${result.trial}`));
  const row = (title, side) => [
    title && h("h2.rule", title),
    h(
      ".sides",
      results.map((result, i) => h(".side", head(result), side(result, i))),
    ),
  ];
  const rows = [];
  for (let turn = parting; turn <= lastTurn; turn++) {
    const steps = (i) =>
      [a, b][i]
        .slice(shared)
        .filter((step) => step.turn === turn)
        .map((step) => step.view());
    rows.push(
      row(turn > parting && `Turn ${turn}`, (result, i) => [
        steps(i),
        turn <= result.turns.length && findingsView(result, turn),
      ]),
    );
  }
  // A check on a shared turn may have failed too, and its reason must not be lost.
  const rest = (result) =>
    [...result.turns.keys()]
      .map((i) => i + 1)
      .filter((turn) => turn < parting && isWrong(result, turn))
      .concat([null])
      .map((turn) => findingsView(result, turn));
  return h(
    ".conversation.split",
    common.length > 0 &&
      h("details.shared", h("summary", `${count(common.length, "earlier step")}, the same in both`), common),
    latest,
    h("h2.rule.parting", parting <= lastTurn ? `They part in turn ${parting}` : "The two conversations are the same"),
    rows,
    results.some((result) => rest(result).some(Boolean)) && row("Other checks", rest),
  );
}

function isWrong(result, turn) {
  const here = (at) => pinned(result, at) === turn;
  return (
    (result.error != null && here(result.error_info?.turn)) ||
    result.checks.some((check) => !check.passed && here(check.turn))
  );
}
