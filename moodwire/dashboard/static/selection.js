// The one selection that every panel follows. It lives in the browser's history, so reload, Back and sharing work.
//   range: what the chart shows. A name such as 15m, or FROM-TO.
//   from, to: the part of it that is selected. All times are Unix seconds, and `to` is excluded.
//   pipeline, topic, label, q: filters.  theme, sort: for the list of posts.
const NAMES = ["pipeline", "range", "from", "to", "topic", "label", "q", "theme", "sort"];
export const NO_SPAN = { from: "", to: "" };
export const NOTHING = { ...NO_SPAN, range: "", topic: "", label: "", q: "" };

export function selection() {
  const query = new URLSearchParams(history.state ?? location.search);
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""]));
}

export function queryOf(changes = {}) {
  const given = Object.entries({ ...selection(), ...changes }).filter(([, value]) => value !== "" && value !== null);
  return new URLSearchParams(given).toString();
}

export const linkTo = (changes) => `./${queryOf(changes) && "?"}${queryOf(changes)}`;

// Other posts have other themes, so any change but that of the order lets go of the chosen one.
export function choose(given) {
  const changes = "sort" in given ? given : { theme: "", ...given };
  if (queryOf(changes) === queryOf()) return;
  history.pushState(queryOf(changes), "", linkTo(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

export const toggle = (name, value) => choose({ [name]: selection()[name] === value ? "" : value });

// Makes the address say more than this tab's selection does. Whoever opens a copy of it gets those parts too.
export function showInAddress(more) {
  if (location.search.slice(1) !== queryOf(more)) history.replaceState(queryOf(), "", linkTo(more));
}
