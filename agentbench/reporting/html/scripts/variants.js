// Draws each model's variants beside each other.

async function variantsPage(state) {
  const entries = await wholeIndex();
  const { variant: names, model: sides } = report.choices;
  const variants = [...names].sort((a, b) => (b === "base") - (a === "base"));
  const modelOf = ({ model, variant }) => (variant === "base" ? model : model.replace(`+${variant}`, ""));
  function cell(own) {
    const judged = own.filter((entry) => entry.passed + entry.failed > 0);
    if (!judged.length) return h("span.muted", own.length ? "not judged" : "not run");
    const passed = judged.filter((entry) => entry.verdict === "passed").length;
    const link = h(
      "a",
      { href: href({ model: own[0].model }) },
      `${number(passed)} of ${number(judged.length)}`,
    );
    return h(".share", link, shareBar(passed / judged.length));
  }
  const cells = ([model, own]) => [
    model,
    ...variants.map((name) => cell(own.filter((each) => each.variant === name))),
  ];
  const verdicts =
    report.pages.includes("comparison") &&
    h("a", { href: href({ page: "comparison" }) }, "The comparison says whether they really differ.");
  return [
    pageHead("Variants", ["The cases that passed, of those that were judged. ", verdicts]),
    table("Variants", ["Model", ...variants], [...Map.groupBy(entries, modelOf)], cells),
    gridSection(await gridRows(), sides, state),
  ];
}
