// Starts the report, and handles navigation, the theme and the keyboard.

// A page is there if the report has data under its name. `cases` lists what Previous and Next step through.
const PAGES = [
  { name: undefined, title: "Results", draw: resultsPage, cases: listedCases, always: true },
  { name: "comparison", title: "Comparison", draw: comparisonPage, cases: comparisonCases },
  {
    name: "variants",
    title: "Variants",
    draw: variantsPage,
    cases: gridCases,
    always: report.choices.variant.length > 1,
  },
  { name: "trends", title: "Trends", draw: trendsPage, cases: trendCases },
  { name: "scores", title: "Scores", draw: scoresPage },
  { name: "calibration", title: "Judge", draw: calibrationPage, cases: calibrationCases },
  { name: "coverage", title: "Tools", draw: coveragePage },
  { name: "mutation", title: "Mutation", draw: mutationPage, cases: mutationCases },
  { name: "exploration", title: "Exploration", draw: explorationPage, cases: explorationCases },
].filter(({ name, always }) => always || report.pages.includes(name));
const MOST_VIEWS = 20;

const pageOf = (state) => PAGES.find(({ name }) => name === state.page) ?? PAGES[0];
const nav = h("nav", { "aria-label": "Pages" });
const main = h("main.page", { tabindex: -1 });
const views = new Map(); // The latest views are kept whole, so that going back finds them as they were.
let current; // This view is on the screen.
let latestRender;

const viewKey = (state) => href(Object.fromEntries(Object.entries({ ...state, turn: null }).sort()));

function keep(view) {
  views.delete(viewKey(view.state));
  views.set(viewKey(view.state), view);
  if (views.size > MOST_VIEWS) views.delete(views.keys().next().value);
}

/** Drops the kept views of cases, since they may show a mark that has changed. */
function forgetOtherCases() {
  for (const [key, view] of views) if (view !== current && view.state.case != null) views.delete(key);
}

/** Changes the URL of the view on the screen, and adds nothing to the browser's history. */
function replaceRoute(state) {
  history.replaceState(history.state, "", href(state));
  views.delete(viewKey(current.state));
  query = queryPattern(state.q);
  keep(Object.assign(current, { state }));
}

async function render() {
  const state = (latestRender = route());
  const page = pageOf(state);
  const before = current && Object.assign(current, { top: scrollY, focus: document.activeElement });
  query = queryPattern(state.q);
  main.ariaBusy = "true";
  const draw = () =>
    (state.case != null ? casePage : page.draw)(state).catch((error) =>
      pageHead("This report cannot be read", error.message),
    );
  const view = views.get(viewKey(state)) ?? { node: h("div", await draw()) };
  if (latestRender !== state) return;

  const link = ({ name, title }) =>
    h("a", { href: href({ page: name }), "aria-current": name === page.name && "page" }, title);
  replace(nav, PAGES.map(link));
  if (view !== before) replace(main, view.node);
  main.ariaBusy = null;
  const isSamePlace =
    view !== before && ["page", "in", "case"].every((key) => before && before.state[key] === state[key]);
  const isReturn = view !== before && "top" in view && (!state.turn || state.turn === view.state.turn);
  keep((current = Object.assign(view, { state })));
  if (isSamePlace)
    restore(
      before.top,
      [...main.querySelectorAll("[data-focus]")].find(
        (node) => node.dataset.focus === before.focus.dataset.focus,
      ),
    );
  else if (isReturn) restore(view.top, view.focus);
  else showTarget(state, Boolean(before));
}

function restore(top, focus) {
  (main.contains(focus ?? null) ? focus : main).focus({ preventScroll: true });
  scrollTo(0, top);
}

/** Scrolls to the turn that the URL names, or else to the first hit in a conversation, or else to the top. */
function showTarget(state, movesFocus) {
  const turn = [...main.querySelectorAll("[data-turn]")].find((node) => node.dataset.turn === state.turn);
  const hit = main.querySelector(":is(.reading, .split) mark.hit");
  scrollTo(0, 0);
  if (turn || movesFocus) (turn ?? main).focus({ preventScroll: true });
  for (const link of main.querySelectorAll(".outline a")) {
    link.ariaCurrent = link.hash === location.hash ? "true" : null;
    if (link.ariaCurrent) link.scrollIntoView({ block: "nearest" });
  }
  if (turn) turn.scrollIntoView();
  else if (hit?.getBoundingClientRect().bottom > innerHeight) hit.scrollIntoView({ block: "center" });
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  stored("theme", (root.dataset.theme = dark ? "light" : "dark"));
}

/** Follows a link to the turn that the URL already names, which the browser would ignore. */
function onClick({ target }) {
  if (route().turn && target.closest("a")?.hash === location.hash) showTarget(route(), true);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const link = [...main.querySelectorAll("[data-key]")].find((node) => node.dataset.key === event.key);
  const rows = [...main.querySelectorAll("a.row")];
  const step = { j: 1, k: -1 }[event.key];
  if (link) link.click();
  else if (step) rows[rows.indexOf(document.activeElement) + step]?.focus();
  else if (event.key === "/") main.querySelector("input")?.focus();
  else return;
  event.preventDefault();
}

function start() {
  const logo = svg(
    "svg",
    { viewBox: "0 0 20 20", class: "logo", "aria-hidden": "true" },
    svg("rect", { width: 20, height: 20, rx: 5.5 }),
    svg("path", { d: "M5 7h10M5 11h10M7 11v4m6-4v4" }),
  );
  const halfMoon = svg(
    "svg",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("circle", { cx: 8, cy: 8, r: 6.25 }),
    svg("path", { d: "M8 1.75a6.25 6.25 0 0 1 0 12.5z" }),
  );
  const key = (name, does) => h("span", h("kbd", name), ` ${does}`);
  document.body.prepend(
    h(
      "header.top",
      h(
        ".page",
        h("span.brand", logo, h("span", "agentbench")),
        nav,
        saveButton,
        h("button.theme", { "aria-label": "Switch between light and dark", onclick: switchTheme }, halfMoon),
      ),
    ),
    main,
    h(
      "footer.page",
      h("p", h("code", report.command), h("span", `agentbench ${report.run.version}`)),
      h("p.keys", key("/", "search"), key("j", "next"), key("k", "previous"), key("Esc", "back")),
    ),
  );
  if (stored("theme")) document.documentElement.dataset.theme = stored("theme");
  // A report opens on what its command found. A gate on the mutation score is the headline of the results.
  const opening =
    { compare: "comparison", mutate: !report.run.gate && "mutation" }[report.run.command[1]] ??
    report.pages.find((name) => ["calibration", "exploration"].includes(name));
  if (opening && !location.href.includes("#")) history.replaceState(null, "", href({ page: opening }));
  showLabelCount();
  history.scrollRestoration = "manual";
  addEventListener("hashchange", render);
  addEventListener("click", onClick);
  addEventListener("keydown", onKey);
  render();
}

start();
