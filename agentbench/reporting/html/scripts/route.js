// Keeps all state in the URL's hash, so that any view can be reloaded, bookmarked or shared.

const FILTERS = ["verdict", "suite", "model", "variant", "tag", "tool", "cause", "rule", "q"];

// Values carry JSON's escapes, because a URL cannot hold a lone surrogate and a name can.
const escaped = (text) => JSON.stringify(String(text)).slice(1, -1);

function unescaped(text) {
  try {
    return JSON.parse(`"${text}"`);
  } catch {
    return text; // Someone typed this URL by hand.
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

const withoutCase = ({ in: _suite, case: _case, on, trial, vs, vs_trial, turn, list, ...rest }) => rest;

/** Returns the link to a case. It keeps the page and the filters, so that the reader can go back. */
function caseHref({ suite, case: name, model }, more = {}) {
  return href({ ...withoutCase(route()), in: suite, case: name, on: model, ...more });
}
