// Draws the page of one case: its models and trials, the conversation, and the facts beside it.

/** Returns the trial that explains a case: the first that went wrong, if any did. */
const explainingTrial = (results) => results.find((result) => WRONG.includes(result.verdict)) ?? results[0];
const passShare = (entry) => entry.passed / (entry.passed + entry.failed);

/** Returns the trial that was asked for, one with a hit, or one that passed if it stands beside a worse case. */
function pickTrial(entry, trial, beside) {
  const hit = query && !beside && entry.results.filter((result) => isHit(trialTexts(result)));
  const better = beside && passShare(entry) > passShare(beside);
  return (
    entry.results.find((result) => String(result.trial) === trial) ??
    (better
      ? entry.results.find((result) => result.verdict === "passed")
      : explainingTrial(hit?.length ? hit : entry.results))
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

function factsView(result) {
  const { usage } = result;
  const tags = result.tags.map((tag) => h("a.badge", { href: href({ tag }) }, tag));
  return h(
    ".about",
    facts([
      ["Model", result.own_model],
      (result.variant ?? "base") !== "base" && ["Variant", result.variant],
      ["Source", sourceBadge(result.source)],
      [result.source === "replay" ? "Time, as recorded" : "Time", known(usage.seconds, duration)],
      ["Model calls", known(usage.model_calls, number)],
      ["Tool calls", known(usage.tool_calls, number)],
      ["Input tokens", known(usage.input_tokens, number)],
      ["Output tokens", known(usage.output_tokens, number)],
      ["Cost", known(usage.cost, dollars)],
      ...Object.entries(result.scores ?? {}).map(([name, score]) => [name, scoreText(score)]),
      result.min_pass_rate < 1 && ["Must pass", `${percent(result.min_pass_rate)} of trials`],
      tags.length > 0 && ["Tags", tags],
    ]),
    result.rerun && [h("h2.where", "Run it again"), commandView(result.rerun)],
    result.record && [
      h("h2.where", "Record it"),
      result.warning && h("p.muted", result.warning),
      commandView(result.record),
    ],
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

/** Draws the links to the neighbours of a case, in the list from which it was opened. */
async function previousAndNext(state, entry) {
  const isCase = (each) => each.suite === entry.suite && each.case === entry.case;
  const listed = await pageOf(state).cases?.(state);
  const cases = listed?.some(isCase) ? listed : await wholeIndex();
  const here = cases.findIndex((each) => isCase(each) && each.model === entry.model);
  const place = here < 0 ? cases.findIndex(isCase) : here;
  function link(each, text, key) {
    if (!each) return h("span.button.muted", { "aria-disabled": "true" }, text);
    const target = caseHref(each, { vs: each.vs, trial: each.trial, list: state.list });
    return h("a.button", { href: target, "data-key": key, "aria-keyshortcuts": key }, text);
  }
  return h(
    ".stepper",
    h("span.where", `${number(place + 1)} of ${number(cases.length)}`),
    link(cases[place - 1], "Previous", "k"),
    link(cases[place + 1], "Next", "j"),
  );
}

function rawSwitch(state) {
  const choice = (text, raw) =>
    h(
      "a",
      {
        href: href({ ...state, raw, turn: null }),
        "aria-current": state.raw === raw && "true",
        "data-focus": text,
      },
      text,
    );
  return h("nav.switcher", { "aria-label": "Text" }, choice("Rendered", undefined), choice("Raw", "1"));
}

function caseHead(entry, shown, second) {
  // Two trials side by side have no one verdict, unless they agree.
  const verdict = second ? shown.verdict === second.verdict && shown.verdict : entry.verdict;
  const outcome = (result) =>
    h(`span.badge.${result.verdict}`, `${result.model}, trial ${result.trial}: ${result.verdict}`);
  return h(
    "header.case-head",
    h("h1", verdict && icon(verdict), markHits(h("span", entry.case))),
    h(
      "p.meta",
      h("a", { href: href({ suite: entry.suite }) }, entry.suite),
      h("code", `${shown.file}:${shown.line}`),
      standingBadge(report.groups[entry.group]?.standing),
      second ? h("span", outcome(shown), " → ", outcome(second)) : flakyBadge(entry),
    ),
  );
}

function trialView(result) {
  return h(
    ".case",
    markHits(h(".reading", problemsView(result), conversationView(result))),
    h("aside", { "aria-label": "About this trial" }, outlineView(result), factsView(result)),
  );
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
    target: caseHref(each, { list: state.list }),
    current: each === entry,
  }));
  const trials = entry.results.map((each) => ({
    text: each.trial,
    verdict: each.verdict,
    target: caseHref(entry, { trial: each.trial, list: state.list }),
    current: each === shown,
  }));
  // In a large report, finding the neighbours may repeat a long search, for which the case does not wait.
  const stepper = h("div");
  await Promise.race([previousAndNext(state, entry).then((view) => stepper.append(view)), pause(300)]);
  await Promise.all([shown, second].filter(Boolean).map(withShared));
  const unseen = Object.entries(shown.unseen ?? {}).map(
    ([part, why]) => `\`${part}\` was not seen in full: ${why}.`,
  );
  return [
    h(".toolbar", back, rawSwitch(state), stepper),
    caseHead(entry, shown, second),
    h(".switchers", switcher("Model", models), switcher("Trial", trials), compareMenu(cases, shown, second)),
    [...(shown.notes ?? []), ...unseen].map((note) => h("p.note", sentence(note))),
    second ? markHits(sideBySide(shown, second)) : trialView(shown),
  ];
}
