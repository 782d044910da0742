// Draws two trials side by side, from the first step at which they differ.

const spokenSteps = (steps) => steps.filter((each) => !each.request);

/** Returns a key for comparing steps, which ignores ids and the order of parallel calls. */
function stepKey(turn, { message, calls }) {
  if (message) return canonical([message.agent, message.text]);
  const inner = (call) => spokenSteps(innerSteps(turn, call)).map((each) => stepKey(turn, each));
  return calls
    .map((call) => canonical([call.name, call.args, call.result, call.error, inner(call)]))
    .sort()
    .join();
}

/** Pairs each call with the other turn's call of the same tool: with an equal one first, or else in order. */
function pairCalls(one = [], other = []) {
  const pairs = new Map();
  for (const keyOf of [(call) => canonical([call.name, call.args]), (call) => call.name]) {
    const free = Map.groupBy(
      other.filter((call) => !pairs.has(call)),
      keyOf,
    );
    for (const call of one.filter((each) => !pairs.has(each))) {
      const partner = free.get(keyOf(call))?.shift();
      if (partner) pairs.set(call, partner).set(partner, call);
    }
  }
  return pairs;
}

/** Lists the steps of a trial. A step that only adds details has no key, and is not compared. */
function flatSteps(turns) {
  return turns.flatMap((turn, i) => [
    { turn: i + 1, key: canonical(turn.user), view: () => bubble("user", "User", turn.user, turn.images) },
    ...stepsOf(turn).map((each) => ({
      turn: i + 1,
      key: each.request ? null : stepKey(turn, each),
      view: (others) => stepView(turn, each, others),
    })),
  ]);
}

function sidesView(results, draw) {
  const head = (result) =>
    h("h3", icon(result.verdict), result.model, h("span.muted", `trial ${result.trial}`));
  const sides = results.map((result, i) => h(".side", head(result), draw(result, i)));
  for (const kind of [".user .bubble", ".agent .bubble", ".inset:has(> .markdown)"]) {
    const texts = sides.map((side) => [...side.querySelectorAll(kind)].at(-1));
    if (texts.every(Boolean)) markDifferences(...texts);
  }
  return h(".sides", sides);
}

/** Draws the instructions and tools that two trials began with, apart if they differ. */
function setUpView(results, turns) {
  const requests = turns.map(([first]) => ({ ...first?.requests?.[0], reasoning: null }));
  const view = (result, i) => requestView(result, requests[i], true);
  if (["instructions", "tools"].every((key) => requests[0][key] === requests[1][key]))
    return requestView(results[0], requests[0]);
  return [
    h("h2.rule", "They are set up differently"),
    sidesView(results, view),
    h("h2.rule", "Conversation"),
  ];
}

function sideBySide(...results) {
  const turns = results.map(withDetails);
  const steps = turns.map(flatSteps);
  const [a, b] = steps.map((all) => all.filter((each) => each.key !== null));
  let shared = 0;
  while (shared < a.length && a[shared].key === b[shared]?.key) shared++;
  const parting = Math.min(a[shared]?.turn ?? Infinity, b[shared]?.turn ?? Infinity);
  const lastTurn = Math.max(...turns.map((all) => all.length));
  const own = [a, b].map((spoken, i) => steps[i].slice(steps[i].indexOf(spoken[shared - 1]) + 1));

  const common = a.slice(0, shared).map((each) => each.view());
  const latest = common.splice(-2);
  const rows = [];
  for (let turn = parting; turn <= lastTurn; turn++) {
    const pairs = pairCalls(...turns.map((all) => all[turn - 1]?.calls));
    const side = (result, i) => [
      own[i].filter((each) => each.turn === turn).map((each) => each.view(pairs)),
      turn <= result.turns.length && [
        endingView(result.turns[turn - 1]),
        checksView(result, turn, lastTurn > 1),
      ],
    ];
    rows.push(turn > parting && h("h2.rule", `Turn ${turn}`), sidesView(results, side));
  }
  const failures = (result) =>
    problemsView(result, (turn) => `Turn ${turn}`) ?? h("p.muted", "Nothing failed.");
  const rest = (result) => [
    parting > lastTurn && checksView(result, lastTurn, false),
    checksView(result, null, false),
  ];
  return h(
    ".conversation.split",
    results.some((result) => problemsOf(result).length) && sidesView(results, failures),
    setUpView(results, turns),
    results[0].history === results[1].history ? historyView(results[0]) : sidesView(results, historyView),
    common.length > 0 &&
      h("details.shared", h("summary", `${count(common.length, "earlier step")}, the same in both`), common),
    latest,
    h(
      "h2.rule.parting",
      parting <= lastTurn ? `They part in turn ${parting}` : "The two conversations are the same",
    ),
    rows,
    results.some((result) => rest(result).some(Boolean)) && [
      h("h2.rule", "Other checks"),
      sidesView(results, rest),
    ],
  );
}
