// Elements are built from nodes and never from HTML, so whatever a post holds stays text.

export const byId = (id) => document.getElementById(id);

export function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const row = (cell, ...contents) => element("tr", "", ...contents.map((content) => element(cell, "", content)));

const shown = new Map();

// Leaves alone what has not changed, so that selecting text and open menus survive a refresh.
export function fill(id, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(id) !== key) byId(id).replaceChildren(...build(data));
  shown.set(id, key);
}

export function options(id, names, anyName, chosen) {
  const all = chosen && !names.includes(chosen) ? [...names, chosen] : names;
  fill(id, all, () => [...(anyName ? [new Option(anyName, "")] : []), ...all.map((name) => new Option(name, name))]);
  byId(id).value = chosen;
}

export const number = (value) => Math.round(value).toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const megabytes = (bytes) => `${number(bytes / 2 ** 20)} MB`;
export const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });

export function duration(seconds) {
  const units = [[86400, "days"], [3600, "hours"], [60, "minutes"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return seconds < 1 ? `${Math.round(1000 * seconds)} ms` : `${Math.round(seconds / size)} ${unit}`;
}

// Each sentiment has a shape as well as a colour, and the colours differ without red and green.
const SHAPES = new Map([["negative", "▼"], ["neutral", "●"], ["positive", "▲"], ["unknown", "?"]]);
const OTHER_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800"];
const others = [];

export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function colour(label) {
  if (SHAPES.has(label)) return themed(label);
  if (!others.includes(label)) others.push(label);
  return OTHER_COLOURS[others.indexOf(label) % OTHER_COLOURS.length];
}

export function mark(label) {
  const made = element("i", "mark", SHAPES.get(label) ?? "■");
  made.style.color = SHAPES.has(label) ? `var(--${label})` : colour(label);
  return made;
}
