// Draws the time line of a turn. Results hold durations, so each step is drawn after the one before it.

/** Lists the timed steps with their `start`, and says when the last one ends. */
function spansOf(turn, steps, start, depth) {
  const spans = [];
  let now = start;
  for (const { request, calls } of steps) {
    if (request && (request.seconds || request.input_tokens)) {
      const { agent, seconds = 0, input_tokens: input, output_tokens: output = 0 } = request;
      const tokens = input && `${number(input)} in, ${number(output)} out`;
      spans.push({ name: agent ?? "Model", kind: "accent", start: now, seconds, tokens, depth });
      now += seconds;
    }
    const together = now;
    for (const call of calls ?? []) {
      const inner = spansOf(turn, innerSteps(turn, call), together, depth + 1);
      const kind = call.error != null ? "failed" : "tool-span";
      spans.push({ name: call.name, kind, start: together, seconds: call.seconds, depth }, ...inner.spans);
      now = Math.max(now, inner.end, together + (call.seconds ?? 0));
    }
  }
  return { spans, end: now };
}

function timelineView(turn, open) {
  const { spans, end } = spansOf(turn, stepsOf(turn), 0, 0);
  if (!spans.some((span) => span.seconds || span.tokens)) return null;
  const total = (key) => sum((turn.requests ?? []).map((request) => request[key] ?? 0));
  const tokens =
    total("input_tokens") > 0 &&
    ` · ${number(total("input_tokens"))} tokens in, ${number(total("output_tokens"))} out`;
  const row = ({ name, kind, start, seconds, tokens, depth }) =>
    h(
      `.span.${kind}`,
      h("span.label", { style: { paddingLeft: `${depth * 0.75}rem` } }, name),
      h(
        ".lane",
        h("span", { style: { marginLeft: at(start / (end || 1)), width: at((seconds ?? 0) / (end || 1)) } }),
      ),
      h("span.took", seconds ? duration(seconds) : "–"),
      h("span.tokens", tokens),
    );
  const summary = [end ? `Time line · ${duration(end)}` : "Time line", tokens];
  return step(
    ".timeline",
    null,
    folded(".aside-note", summary, () => h(".spans", spans.map(row)), open),
  );
}
