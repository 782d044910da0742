// Starts the report, and handles navigation, the theme and the keyboard.

const PAGES = [
  { name: undefined, title: "Results", draw: resultsPage },
  { name: "comparison", title: "Comparison", draw: comparisonPage },
  { name: "coverage", title: "Tools", draw: coveragePage },
  { name: "mutation", title: "Mutation", draw: mutationPage },
].filter(({ name }) => !name || report.pages.includes(name));

const nav = h("nav", { "aria-label": "Pages" });
const main = h("main.page", { tabindex: -1 });
const scrollStates = new Map(); // This keeps the scroll position and the focus of each page.
let currentPage; // This page is drawn now, whatever its filters or trial.
let latestRender;

async function render() {
  const state = (latestRender = route());
  const page = PAGES.find(({ name }) => name === state.page) ?? PAGES[0];
  main.ariaBusy = "true";
  const content = await (state.case != null ? casePage : page.draw)(state).catch((error) =>
    pageHead("This report cannot be read", error.message),
  );
  if (latestRender !== state) return;

  const first = currentPage === undefined;
  scrollStates.set(currentPage, { top: scrollY, focus: document.activeElement?.dataset.focus });
  currentPage = href({ page: page.name, in: state.in, case: state.case });
  replace(
    nav,
    PAGES.map(({ name, title }) =>
      h("a", { href: href({ page: name }), "aria-current": name === page.name && "page" }, title),
    ),
  );
  replace(main, content).ariaBusy = null;
  if (first) return;
  const { top = 0, focus } = scrollStates.get(currentPage) ?? {};
  const focused = [...main.querySelectorAll("[data-focus]")].find((node) => node.dataset.focus === focus);
  (focused ?? main).focus({ preventScroll: true });
  scrollTo(0, top);
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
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
        h("button.theme", { "aria-label": "Switch between light and dark", onclick: switchTheme }, halfMoon),
      ),
    ),
    main,
    h(
      "footer.page",
      h(
        "p",
        h("code", report.run.command.map(shellWord).join(" ")),
        h("span", `agentbench ${report.run.version}`),
      ),
      h("p.keys", key("/", "search"), key("j", "next"), key("k", "previous"), key("Esc", "back")),
    ),
  );
  history.scrollRestoration = "manual";
  addEventListener("hashchange", render);
  addEventListener("keydown", onKey);
  render();
}

start();
