// Draws one trial as a conversation.

const STOPS = {
  paused: "Paused, and waits for an answer",
  length: "The reply was cut off at its limit of tokens",
  filtered: "A filter or a refusal stopped the reply",
  max_turns: "The simulated user ran out of turns",
};
const FEWEST_IN_OUTLINE = 4;

const turnHref = (turn) => href({ ...route(), turn: turn ?? "all" });

function historyView(result) {
  const messages = result.shared.get(result.history);
  if (!messages) return null;
  function messageStep(said) {
    const [role, text] = [said.get("role"), said.get("text")];
    const calls = (said.get("calls") ?? []).map((call) =>
      h(".call", signatureView(Object.fromEntries(call))),
    );
    if (role === "tool") return step("", "Result", h(".call", outcomeView({ result: text })));
    const speaker = role === "assistant" ? "Agent" : role[0].toUpperCase() + role.slice(1);
    return [
      (text !== "" || !calls.length) &&
        bubble(role === "user" ? "user" : "agent", speaker, text, said.get("images")),
      calls.length > 0 && step("", "Calls", calls),
    ];
  }
  const open = messages.length <= 6 || isHit(() => valueTexts(messages));
  const summary = `History: ${count(messages.length, "message")} before the first turn`;
  return folded(".history", summary, () => h(".turn-steps", messages.map(messageStep)), open);
}

function endingView({ stop, raised }) {
  const words = stop && (STOPS[stop] ? [STOPS[stop], ": "] : "Stopped by the limit ");
  return [
    stop && step("", null, h("p.stop", words, h("code", stop))),
    raised && step("", null, h("p.stop", "Raised ", h("code", raised))),
  ];
}

function turnSection(turn, title, ...content) {
  const link = h("a", { href: turnHref(turn) }, title);
  return h("section.turn", { "data-turn": turn ?? "all", tabindex: -1 }, h("h2.rule", link), content);
}

function conversationView(result) {
  const turns = withDetails(result);
  const isShort = turns.length <= 1; // Its failures already stand just above it.
  const turnView = (turn, i) =>
    turnSection(
      i + 1,
      `Turn ${i + 1}`,
      bubble("user", "User", turn.user, turn.images),
      stepsOf(turn).map((each) => stepView(turn, each)),
      endingView(turn),
      timelineView(turn, turns.length < FEWEST_IN_OUTLINE),
      checksView(result, i + 1, !isShort),
    );
  const overall = checksView(result, null, false);
  return h(
    ".conversation",
    historyView(result),
    turns.map(turnView),
    overall && turnSection(null, "Whole conversation", overall),
    result.verdict === "skipped" && h("p.empty", "Skipped", result.skip ? `: ${result.skip}` : null),
    result.output
      ? h("section.turn", h("h2.rule", "Printed by the agent"), clipped("pre.output", result.output, 30))
      : null,
  );
}

/** Draws a trial's failures. `turnView` draws the name of the turn in which one happened. */
function problemsView(result, turnView = (turn) => h("a", { href: turnHref(turn) }, `Turn ${turn} ↓`)) {
  const label = (turn) => result.turns.length > 1 && (turn ? turnView(turn) : "Whole conversation");
  const views = problemsOf(result).map(({ turn, view }) => view(label(turn)));
  if (!views.length) return null;
  const list = h(".checks");
  return h(
    "section.problems",
    { "aria-label": "Failures" },
    list,
    paged(list, views, (view) => view, query ? Infinity : 5),
  );
}

function outlineView(result) {
  if (result.turns.length < FEWEST_IN_OUTLINE) return null;
  const wrong = new Set(problemsOf(result).map((problem) => problem.turn));
  const item = (turn, i) =>
    h(
      wrong.has(i + 1) ? "a.failed" : "a",
      { href: turnHref(i + 1) },
      h("b", i + 1),
      h("span", turn.user.slice(0, 80)),
      wrong.has(i + 1) && icon("failed"),
    );
  const links = () => h("nav", { "aria-label": "Turns" }, result.turns.map(item));
  return folded(
    ".outline",
    count(result.turns.length, "turn"),
    links,
    matchMedia("(min-width: 56rem)").matches,
  );
}
