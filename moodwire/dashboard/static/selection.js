// The one selection that every panel follows. It lives in the URL, so reload, Back and sharing work.
//   range: what the chart shows. A name such as 15m, or FROM-TO.
//   from, to: the part of it that is selected. All times are Unix seconds, and `to` is excluded.
//   pipeline, topic, label, q: filters.
const NAMES = ["pipeline", "range", "from", "to", "topic", "label", "q"];
export const NO_SPAN = { from: "", to: "" };
export const NOTHING = { ...NO_SPAN, range: "", topic: "", label: "", q: "" };

export function selection() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""]));
}

export function queryOf(changes = {}) {
  const given = Object.entries({ ...selection(), ...changes }).filter(([, value]) => value !== "" && value !== null);
  return new URLSearchParams(given).toString();
}

export const linkTo = (changes) => `./${queryOf(changes) && "?"}${queryOf(changes)}`;

export function choose(changes) {
  if (queryOf(changes) === queryOf()) return;
  history.pushState(null, "", linkTo(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

export const toggle = (name, value) => choose({ [name]: selection()[name] === value ? "" : value });
