// Draws tool coverage: what the suites never made the agent do, or never checked.

function mark(done, yes, no) {
  return h(done ? "span.mark" : "span.mark.gap", icon(done ? "passed" : "error", null), done ? yes : no);
}

function enumsView(enums) {
  const chip = (value, seen) =>
    h(
      seen ? "code.badge" : "code.badge.unseen",
      JSON.stringify(value),
      !seen && h("span.unseen-word", " never seen"),
    );
  return enums.map(({ argument, seen, unseen }) =>
    h(
      "p.enum",
      h("code.key", argument),
      seen.map((value) => chip(value, true)),
      unseen.map((value) => chip(value, false)),
    ),
  );
}

function coverageCells(row) {
  const name = [row.plugin && h("span.muted", row.plugin, "."), row.tool];
  const link = row.calls ? h("a", { href: href({ suite: row.suite, tool: row.tool }) }, name) : name;
  return [
    [h("code", link), !row.offered && h("span.badge.flaky", "Not offered")],
    row.suite,
    mark(row.calls > 0, count(row.calls, "call"), "Never"),
    mark(row.args_checked, "Yes", "Never"),
    mark(row.failure_tried, "Yes", "Never"),
    enumsView(row.enums),
  ];
}

function tile(label, done, total, ...more) {
  return (
    total > 0 &&
    h(
      ".card.tile",
      h("p.where", label),
      h("p.figure", number(done), h("span.muted", ` of ${number(total)}`)),
      h(
        ".bar",
        { "aria-hidden": "true" },
        done > 0 && h("span.accent", { style: { flexGrow: done } }),
        done < total && h("span.missing", { style: { flexGrow: total - done } }),
      ),
      more,
    )
  );
}

async function coveragePage() {
  const rows = await pageData("coverage");
  const head = pageHead(
    "Tool coverage",
    "What the cases made each tool do, and what their checks looked at. A gap is a place where a bug can hide.",
  );
  if (!rows.length) return [head, h("p.empty", "No tool was offered or called in this run.")];
  const offered = rows.filter((row) => row.offered);
  const enums = offered.flatMap((row) => row.enums);
  const share = (label, test) => tile(label, offered.filter(test).length, offered.length);
  const seen = sum(enums.map((each) => each.seen.length));
  return [
    head,
    h(
      ".tiles",
      share("Tools called", (row) => row.calls > 0),
      share("Arguments checked", (row) => row.args_checked),
      share("Failure tried", (row) => row.failure_tried),
      tile("Enum values seen", seen, seen + sum(enums.map((each) => each.unseen.length))),
    ),
    table(
      "Tools",
      ["Tool", "Suite", "Called", "Arguments checked", "Failure tried", "Enum values"],
      rows,
      coverageCells,
    ),
  ];
}
