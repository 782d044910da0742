// Draws the page of one case: its models and trials, the conversation, and the facts beside it.

const WRONG = ["failed", "error"];

/** Returns the trial that explains a case: the first that went wrong, if any did. */
const telling = (results) => results.find((result) => WRONG.includes(result.verdict)) ?? results[0];
const passShare = (entry) => entry.passed / (entry.passed + entry.failed);

/** Returns the trial that was asked for, or one that passed if it is shown beside a worse case. */
function pickTrial(entry, trial, beside) {
  const better = beside && passShare(entry) > passShare(beside);
  return (
    entry.results.find((result) => String(result.trial) === trial) ??
    (better ? entry.results.find((result) => result.verdict === "passed") : telling(entry.results))
  );
}

function flakyBadge(entry) {
  return entry.flaky && h("span.badge.flaky", `Flaky: ${entry.passed} of ${entry.trials} passed`);
}

function switcher(label, choices) {
  const link = ({ text, verdict, target, current }) =>
    h(
      "a",
      { href: target, "aria-current": current && "true", "data-focus": `${label} ${text}` },
      icon(verdict),
      text,
    );
  return (
    choices.length > 1 &&
    h("nav.switcher", { "aria-label": label }, h("span.where", label), choices.map(link))
  );
}

function shellWord(word) {
  return /^[\w./:@+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function rerunCommand(result) {
  const option = (name, value) => (value.startsWith("-") ? [`${name}=${value}`] : [name, value]);
  const chosen = [
    ...option("--case", `${result.suite} › ${result.case}`),
    ...option("--model", result.own_model.split("+")[0]),
    ...((result.variant ?? "base") === "base" ? [] : option("--variant", result.variant)),
    ...(result.trial > 1 ? ["--trial", String(result.trial)] : []),
  ];
  const live = report.run.command.includes("--live") ? ["--live"] : [];
  const file = result.file.replace(/^-/, "./-");
  return ["agentbench", "run", file, ...chosen, ...live].map(shellWord).join(" ");
}

function factsView(result) {
  const { usage } = result;
  const tags = result.tags.map((tag) => h("a.badge", { href: href({ tag }) }, tag));
  return h(
    "aside.about",
    { "aria-label": "About this trial" },
    facts([
      ["Model", result.model],
      ["Source", sourceBadge(result.source)],
      [result.source === "replay" ? "Time, as recorded" : "Time", known(usage.seconds, duration)],
      ["Model calls", known(usage.model_calls, number)],
      ["Tool calls", known(usage.tool_calls, number)],
      ["Input tokens", known(usage.input_tokens, number)],
      ["Output tokens", known(usage.output_tokens, number)],
      ["Cost", known(usage.cost, dollars)],
      result.min_pass_rate < 1 && ["Must pass", `${percent(result.min_pass_rate)} of trials`],
      tags.length > 0 && ["Tags", tags],
    ]),
    h("h2.where", "Run it again"),
    copyable(rerunCommand(result)),
  );
}

/** Draws a menu of the case's other trials, on any model, to compare with the one that is shown. */
function compareMenu(cases, shown, second) {
  const others = cases.flatMap((entry) => entry.results).filter((result) => result !== shown);
  const label = (result) => `Beside ${result.model}, trial ${result.trial} (${result.verdict})`;
  const choices = [[undefined, "Side by side with…"], ...others.map((result) => [result, label(result)])];
  return (
    others.length > 0 &&
    menu("Side by side with", choices, second, (result) =>
      go({ trial: shown.trial, vs: result?.model, vs_trial: result?.trial }),
    )
  );
}

async function previousAndNext(state, position) {
  const positions = state.page ? [] : (listed.get(filterKey(state)) ?? []);
  const at = positions.indexOf(position);
  const link = async (to, text, key) =>
    at >= 0 &&
    to in positions &&
    h(
      "a.button",
      { href: caseHref(await loadCase(positions[to])), "data-key": key, "aria-keyshortcuts": key },
      text,
    );
  return h(".stepper", await link(at - 1, "Previous", "k"), await link(at + 1, "Next", "j"));
}

async function casePage(state) {
  const back = h("a.back", { href: href(withoutCase(state)), "data-key": "Escape" }, "← Back");
  const entries = (await wholeIndex()).filter(
    (entry) => entry.suite === state.in && entry.case === state.case,
  );
  if (!entries.length) return [pageHead("No such case", "This report has no case of that name."), back];
  entries.sort((a, b) => (a.model < b.model ? -1 : 1));
  const cases = await Promise.all(entries.map((entry) => loadCase(entry.position)));
  const entry = cases.find(({ model }) => model === state.on) ?? cases[0];
  const other = cases.find(({ model }) => model === state.vs);
  const shown = pickTrial(entry, state.trial, other);
  const second = other && pickTrial(other, state.vs_trial, entry);

  const models = cases.map((each) => ({
    text: each.model,
    verdict: each.verdict,
    target: caseHref(each),
    current: each === entry,
  }));
  const trials = entry.results.map((each) => ({
    text: each.trial,
    verdict: each.verdict,
    target: caseHref(entry, { trial: each.trial }),
    current: each === shown,
  }));
  return [
    h(".toolbar", back, await previousAndNext(state, entry.position)),
    h(
      "header.case-head",
      h("h1", icon(entry.verdict), h("span", entry.case)),
      h(
        "p.meta",
        h("a", { href: href({ suite: entry.suite }) }, entry.suite),
        h("code", `${shown.file}:${shown.line}`),
        flakyBadge(entry),
      ),
    ),
    h(".switchers", switcher("Model", models), switcher("Trial", trials), compareMenu(cases, shown, second)),
    shown.notes?.map((note) => h("p.note", sentence(note))),
    second ? sideBySide(shown, second) : h(".case", conversationView(shown), factsView(shown)),
  ];
}
