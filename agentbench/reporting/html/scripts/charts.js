// Draws charts in inline SVG. Positions are percentages, so text keeps its size at any width.

const at = (share) => `${100 * share}%`;
const MODEL_COLOURS = 6;
const colour = (i) => `model-${i % MODEL_COLOURS}`;
const rateText = (summary) =>
  summary.pass_rate == null
    ? "not judged"
    : `${percent(summary.pass_rate)} (${summary.interval.map(percent).join(" to ")})`;

/** Draws a model's name after its number and colour, which also mark it in the charts. */
const modelLabel = (model, i) =>
  h(
    "span.model",
    h(`span.dot.${colour(i)}`, { "aria-hidden": "true", "data-label": i + 1 }),
    h("span", model),
  );

function chart(className, label, ...parts) {
  return svg("svg", { class: className, role: "img", "aria-label": label }, parts);
}

const upright = (x, kind = "grid") => svg("line", { class: kind, x1: at(x), x2: at(x), y1: 0, y2: "100%" });
const tick = (x, y, text, more) =>
  svg("text", { x: at(x), y: at(y), "text-anchor": "middle", ...more }, text);

function whisker(value, [low, high]) {
  return [
    svg("line", { class: "whisker", x1: at(low), x2: at(high), y1: "50%", y2: "50%" }),
    svg("circle", { cx: at(value), cy: "50%", r: 5.5 }),
  ];
}

const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

const rateLines = () =>
  QUARTERS.map((y) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: at(y), y2: at(y) }),
    tick(0, y, percent(1 - y), { dx: -14, dy: 4, "text-anchor": "end" }),
  ]);

const shareBar = (share) =>
  h(".lane", { "aria-hidden": "true" }, share > 0 && h("span", { style: { width: at(share) } }));

function ratesChart(models) {
  const row = (summary, i) =>
    h(
      ".rate",
      h("p", modelLabel(summary.model, i), h("span.muted", rateText(summary))),
      chart(
        `track ${colour(i)}`,
        `${summary.model}: ${rateText(summary)}`,
        QUARTERS.map((x) => upright(x)),
        summary.pass_rate != null && whisker(summary.pass_rate, summary.interval),
      ),
    );
  const axis = svg(
    "svg",
    { class: "track", "aria-hidden": "true" },
    QUARTERS.map((x) => tick(x, 0.7, percent(x))),
  );
  return h(
    "figure.card.chart",
    h("figcaption", "Pass rate ", h("span.muted", "with its 95% interval")),
    h(".rates", models.map(row), axis),
  );
}

function differenceChart({ a, b, difference, interval }, margin) {
  const place = (x) => (x + 1) / 2;
  const label = `${b} minus ${a}: ${Math.round(100 * difference)} points`;
  return h(
    ".difference",
    chart(
      "track",
      label,
      upright(0),
      upright(0.5, "axis"),
      upright(1),
      margin && upright(place(-margin), "margin"),
      whisker(place(difference), interval.map(place)),
    ),
    h("p.where", { "aria-hidden": "true" }, h("span", "−100"), h("span", "0"), h("span", "+100")),
  );
}

/** Returns a scale that starts at zero, or a logarithmic one if the costs are far apart. */
function costScale(costs) {
  const [least, most] = [Math.min(...costs), Math.max(...costs)];
  if (least > 0 && most / least > 30) {
    const [low, high] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
    const ticks = Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i));
    return { ticks, place: (cost) => (Math.log10(cost) - low) / (high - low), note: ", log scale" };
  }
  const unit = 10 ** Math.floor(Math.log10(most));
  const end = unit * [2, 4, 6, 8, 10].find((n) => n * unit >= most);
  return { ticks: [0, end / 2, end], place: (cost) => cost / end, note: "" };
}

/** Plots pass rate against cost. Models without a price stand in a band beside the axis. If the costs hardly differ, there is no chart. */
function costChart(models) {
  const judged = models.filter((summary) => summary.pass_rate != null);
  const priced = judged.filter((summary) => summary.cost_per_trial != null);
  const unpriced = judged.filter((summary) => summary.cost_per_trial == null);
  const costs = priced.map((summary) => summary.cost_per_trial);
  const least = unpriced.length ? 0 : Math.min(...costs);
  if (!costs.some((cost) => cost > 1.1 * least)) return null;
  const width = unpriced.length ? 0.68 : 1;
  const band = width + 0.1;
  const scale = costScale(costs);

  function point(summary) {
    const i = models.indexOf(summary);
    const x = at(
      summary.cost_per_trial == null
        ? band + ((1 - band) * (unpriced.indexOf(summary) + 1)) / (unpriced.length + 1)
        : width * scale.place(summary.cost_per_trial),
    );
    const [low, high] = summary.interval;
    return svg(
      "g",
      { class: colour(i) },
      svg("title", {}, describe(summary)),
      svg("line", { class: "whisker", x1: x, x2: x, y1: at(1 - low), y2: at(1 - high) }),
      svg("circle", { cx: x, cy: at(1 - summary.pass_rate), r: 10 }),
      svg(
        "text",
        { class: "on-dot", x, y: at(1 - summary.pass_rate), dy: 4, "text-anchor": "middle" },
        i + 1,
      ),
    );
  }
  const describe = (summary) =>
    `${summary.model}: passes ${rateText(summary)}, cost ${known(summary.cost_per_trial, dollars)}`;

  return h(
    "figure.card.chart",
    h("figcaption", "Pass rate against cost ", h("span.muted", `for one trial${scale.note}`)),
    chart(
      "plot",
      judged.map(describe).join("; "),
      unpriced.length > 0 && [
        svg("rect", { class: "band", x: at(band), width: at(1 - band), height: "100%" }),
        tick((1 + band) / 2, 0, "price unknown", { dy: -14 }),
      ],
      rateLines(),
      scale.ticks.map((cost) => tick(width * scale.place(cost), 1, dollars(cost), { dy: 24 })),
      judged.map(point),
    ),
  );
}

function failuresChart(summary, i, most) {
  const kinds = Object.entries(summary.failures).slice(0, 6);
  const bar = ([kind, n]) =>
    h(
      ".kind",
      h("span", kind.replaceAll("_", " ")),
      h(".bar", { "aria-hidden": "true" }, h("span", { style: { width: at(n / most) } })),
      h("b", number(n)),
    );
  return h(
    `.card.tile.${colour(i)}`,
    h("h3", modelLabel(summary.model, i)),
    kinds.length
      ? kinds.map(bar)
      : h("p.muted", summary.trials ? "No trial failed." : "No trial was judged."),
  );
}
