// Draws one trial as a conversation.

/** Lists the steps of a turn in order. Each is `{message}`, or `{calls}` for one model reply. */
function stepsOf(turn, parent) {
  const ids = new Set(turn.calls.map((call) => call.id));
  // An item whose parent is unknown stands at the top, so that nothing is hidden.
  const belongs = (item) =>
    (item.parent !== item.id && ids.has(item.parent) ? item.parent : undefined) === parent;
  const steps = (turn.messages ?? []).filter(belongs).map((message) => ({ round: message.round, message }));
  const rounds = Map.groupBy(turn.calls.filter(belongs), (call, i) => call.round ?? i);
  for (const [round, calls] of rounds) steps.push({ round, calls });
  steps.sort((a, b) => a.round - b.round);
  const replied = steps.some((step) => step.message?.text === turn.reply);
  if (parent === undefined && turn.reply != null && !replied)
    steps.push({ message: { text: turn.reply, agent: turn.agent } });
  return steps;
}

function bubble(kind, speaker, text) {
  const words = text === "" ? h(".bubble.muted", "(no text)") : clipped(".bubble", text, 20);
  return h(`.step.${kind}`, h(".speaker", speaker), words);
}

function stepView(turn, { message, calls }) {
  if (message) return bubble("agent", message.agent ?? (message.parent ? "Model" : "Agent"), message.text);
  const views = calls.map((call) => callView(turn, call));
  const speaker = h(".speaker", turn.messages && calls[0].agent ? `${calls[0].agent} calls` : "Calls");
  if (calls.length === 1) return h(".step", speaker, views);
  return h(".step", speaker, h(".parallel", h("p.where", `${calls.length} in parallel`), views));
}

function argumentsView(args) {
  if (!isContainer(args) || Array.isArray(args)) return h("span.argument", valueView(args));
  return Object.entries(args).map(([name, value]) =>
    h("span.argument", h("span.key", name, ": "), valueView(value)),
  );
}

function callView(turn, call) {
  const inner = hasChildren(turn, call) ? stepsOf(turn, call.id) : [];
  const outcome =
    call.error != null
      ? clipped("code.value", call.error, 8)
      : call.unobserved
        ? h("span.muted", "result not observed")
        : valueView(call.result);
  return h(
    call.error != null ? ".call.raised" : ".call",
    h(
      ".signature",
      h("span.tool", call.plugin && h("span.muted", call.plugin, "."), call.name),
      argumentsView(call.args),
    ),
    inner.length > 0 &&
      h(
        ".nested",
        inner.map((step) => stepView(turn, step)),
      ),
    h(".outcome", h("span.arrow", call.error != null ? "error" : "→"), outcome),
  );
}

function hasChildren(turn, call) {
  const isChild = (item) => item.parent != null && item.parent === call.id;
  return turn.calls.some(isChild) || turn.messages?.some(isChild);
}

/** Returns the turn to show a check under, or `null` for the whole conversation. */
const pinned = ({ turns }, at) => (turns.length === 1 ? 1 : turns[at - 1] ? at : null);

function findingsView(result, turn) {
  const here = (at) => pinned(result, at) === turn;
  const checks = result.checks.filter((check) => here(check.turn)).sort((a, b) => a.passed - b.passed);
  const views = checks.map((check) => checkView(check));
  if (result.error != null && here(result.error_info?.turn)) views.unshift(errorView(result));
  return views.length > 0 && h(".step.findings", h(".speaker", "Checks"), h(".checks", views));
}

/** Draws an image that the user sent. One that the results do not hold has only its name in the message. */
function imageView(digest) {
  const image = h("img", { alt: "An image that the user sent" });
  const show = (images) => (images[digest]?.startsWith("data:image/") ? (image.src = images[digest]) : image.remove());
  pageData("images").then(show, () => image.remove());
  return image;
}

function turnView(result, turn, number) {
  return h(
    "section.turn",
    h("h2.rule", `Turn ${number}`),
    bubble("user", "User", turn.user),
    turn.images && h(".step", h(".speaker"), h(".images", turn.images.map(imageView))),
    stepsOf(turn).map((step) => stepView(turn, step)),
    turn.stop && h(".step", h(".speaker"), h("p.stop", "Stopped by the limit ", h("code", turn.stop))),
    findingsView(result, number),
  );
}

function conversationView(result) {
  const overall = findingsView(result, null);
  return h(
    ".conversation",
    result.turns.map((turn, i) => turnView(result, turn, i + 1)),
    overall && h("section.turn", h("h2.rule", "Whole conversation"), overall),
    result.verdict === "skipped" && h("p.empty", "Skipped", result.skip ? `: ${result.skip}` : null),
    result.output
      ? h("section.turn", h("h2.rule", "Printed by the agent"), clipped("pre.output", result.output, 30))
      : null,
  );
}
