// All state lives in the URL's hash, so that any view can be reloaded, bookmarked or sent on.

const FILTERS = ["verdict", "suite", "model", "tag", "tool", "q"];

// Values carry JSON's escapes, because a URL cannot hold a lone surrogate and a name can.
const escaped = (text) => JSON.stringify(String(text)).slice(1, -1);

function unescaped(text) {
  try {
    return JSON.parse(`"${text}"`);
  } catch {
    return text; // typed by hand
  }
}

function route() {
  const pairs = [...new URLSearchParams(location.hash.slice(1))];
  return Object.fromEntries(pairs.map(([name, value]) => [name, unescaped(value)]));
}

function href(state) {
  const pairs = Object.entries(state).filter(([, value]) => value != null);
  return `#${new URLSearchParams(pairs.map(([name, value]) => [name, escaped(value)]))}`;
}

function go(changes) {
  location.hash = href({ ...route(), ...changes });
}

const withoutCase = ({ in: _suite, case: _case, on, trial, vs, vs_trial, ...rest }) => rest;

/** The link to a case. It keeps the page and the filters, for the way back. */
function caseHref({ suite, case: name, model }, more = {}) {
  return href({ ...withoutCase(route()), in: suite, case: name, on: model, ...more });
}
