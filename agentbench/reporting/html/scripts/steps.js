// Draws the steps of a turn: what was said, thought and called.

/** Lists a turn's steps in order. Each is a `message`, the `calls` of one reply, or a `request` to a model. */
function stepsOf(turn, parent) {
  const ids = new Set(turn.calls.map((call) => call.id));
  // An item whose parent is unknown stands at the top, so that nothing is hidden.
  const belongs = (item) =>
    (item.parent !== item.id && ids.has(item.parent) ? item.parent : undefined) === parent;
  const steps = [
    ...(turn.requests ?? []).filter(belongs).map((request) => ({ round: request.round, request })),
    ...(turn.messages ?? []).filter(belongs).map((message) => ({ round: message.round, message })),
  ];
  const rounds = Map.groupBy(turn.calls.filter(belongs), (call, i) => call.round ?? i);
  for (const [round, calls] of rounds) steps.push({ round, calls });
  steps.sort((a, b) => a.round - b.round);
  const replied = steps.some((step) => step.message?.text === turn.reply);
  if (parent === undefined && turn.reply != null && !replied && (turn.reply || !(turn.stop || turn.raised)))
    steps.push({ message: { text: turn.reply, agent: turn.agent } });
  return steps;
}

function innerSteps(turn, call) {
  const isChild = (item) => item.parent != null && item.parent === call.id;
  return [turn.calls, turn.messages, turn.requests].some((items) => items?.some(isChild))
    ? stepsOf(turn, call.id)
    : [];
}

/** Shows a call as it was in the turn that asked for it, if a later turn resumed it. */
const asAsked = (call) =>
  call.resumed_in ? { ...call, approval: "waiting", error: null, result: null, seconds: undefined } : call;

/** Gives each turn its `requests` with the values that they name, and the calls that it resumed. */
function withDetails(result) {
  const timed = (call) => ({ ...call, seconds: result.call_seconds?.[call.id] });
  const resumed = Map.groupBy(
    result.turns.flatMap((turn) => turn.calls).map(timed),
    (call) => call.resumed_in,
  );
  const requests = Map.groupBy(result.model_calls ?? [], (request) => request.turn);
  return result.turns.map((turn, i) => ({
    ...turn,
    shared: result.shared,
    requests: requests.get(i + 1),
    calls: [...(resumed.get(i + 1) ?? []), ...turn.calls.map(timed).map(asAsked)],
  }));
}

const step = (kind, speaker, ...content) => h(`.step${kind}`, h(".speaker", speaker), h(".said", content));

function bubble(kind, speaker, text, images = []) {
  const words = text === "" ? h(".bubble.muted", "(no text)") : prose(".bubble", text);
  return step(`.${kind}`, speaker, words, images.length > 0 && h(".images", images.map(imageView)));
}

/** Draws an image that the user sent. One that the results do not hold has only its name in the message. */
function imageView(digest) {
  const image = h("img", { alt: "An image that the user sent" });
  const show = (url) => (url?.startsWith?.("data:image/") ? (image.src = url) : image.remove());
  sharedValue(digest).then(show, () => image.remove());
  return image;
}

/** Draws a step. Its values are marked where they differ from `others`, the calls of another trial. */
function stepView(turn, { message, calls, request }, others) {
  if (request) return requestView(turn, request);
  if (message) return bubble("agent", message.agent ?? (message.parent ? "Model" : "Agent"), message.text);
  const views = calls.map((call) => callView(turn, call, others));
  const isResumed = calls[0].resumed_in && calls[0].approval !== "waiting";
  const caller = turn.messages && calls[0].agent ? `${calls[0].agent} calls` : "Calls";
  const speaker = isResumed ? "Resumes" : caller;
  return step(
    "",
    speaker,
    calls.length === 1 ? views : h(".parallel", h("p.where", `${calls.length} in parallel`), views),
  );
}

function foldedText(title, text, open) {
  const summary = [title, h("span.preview", { "data-label": text.slice(0, 200) })];
  return folded(".aside-note", summary, () => prose(".inset", text), open || isHit(text));
}

function toolView(tool) {
  const summary = [h("code.tool", tool.get("name")), " ", h("span.muted", tool.get("description"))];
  const parameters = tool.get("parameters");
  return folded(
    ".offered",
    summary,
    () => jsonBlock(parameters),
    isHit(() => valueTexts(parameters)),
  );
}

/** Draws what a request brings that is new, and the model's reasoning. */
function requestView({ shared }, { instructions, tools, reasoning, agent }, open) {
  const [text, offered] = [shared.get(instructions), shared.get(tools)];
  const whose = agent ? ` of ${agent}` : "";
  const notKept = (what) => h("p.where", `These ${what} are not in the results.`);
  function toolsView() {
    const names = h("span.preview", { "data-label": offered.map((tool) => tool.get("name")).join(", ") });
    const summary = [`${count(offered.length, "tool")} offered`, names];
    return folded(
      ".aside-note",
      summary,
      () => h(".inset", offered.map(toolView)),
      isHit(() => valueTexts(offered)),
    );
  }
  const views = [
    instructions &&
      (text === undefined
        ? notKept("instructions")
        : foldedText(`Instructions${whose}`, text || "(none)", open)),
    tools && (offered ? toolsView() : notKept("tools")),
    reasoning && foldedText("Reasoning", reasoning),
  ].filter(Boolean);
  return views.length > 0 && step(".request", null, views);
}

function argumentsView(args, other) {
  if (!(args instanceof Map)) return h(".argument", valueView(args, other));
  return [...args].map(([name, value]) => [
    " ",
    h(".argument", h("span.key", name, ": "), valueView(value, counterpart(other, name))),
  ]);
}

const APPROVALS = { waiting: "waits for approval", declined: "declined, and did not run" };

function outcomeView(call, other) {
  if (call.error != null) return h(".outcome", h("span.arrow", "error"), clipped(".value", call.error, 8));
  const words =
    APPROVALS[call.approval] ??
    (call.unobserved && (call.ran === false ? "did not run" : "result not observed"));
  const view = words
    ? h(call.approval ? "span.stop" : "span.muted", words)
    : valueView(call.result, other?.result);
  return h(".outcome", h("span.arrow", "→"), h(".value", view));
}

function signatureView(call, other, isAlone) {
  const name = [call.plugin && h("span.muted", call.plugin, "."), call.name];
  return h(
    ".signature",
    h("span.tool", isAlone ? h("mark.differs", name) : name),
    argumentsView(call.args, other?.args),
    call.unasked && h("span.muted", " (no model asked for this run)"),
    call.seconds && h("span.took", duration(call.seconds)),
  );
}

function callView(turn, call, others) {
  const other = others?.get(call);
  const inner = innerSteps(turn, call)
    .map((each) => stepView(turn, each, others))
    .filter(Boolean);
  return h(
    call.error != null ? ".call.raised" : ".call",
    signatureView(call, other, others && !other),
    inner.length > 0 && folded(".inside", "Inside this call", () => h(".nested", inner), true),
    outcomeView(call, other),
  );
}
