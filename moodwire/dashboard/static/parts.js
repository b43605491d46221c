// Small parts that every panel uses. Preact builds nodes and never parses HTML, so whatever a post holds stays text.
import { points } from "./format.js";
import htm from "./htm.module.js";
import { Component, h } from "./preact.module.js";
import { choose, linkTo } from "./selection.js";
import { pipelineName } from "./server.js";

export { Component };
export const html = htm.bind(h);

// Each sentiment has a shape as well as a colour, and the colours differ without red and green.
const SHAPES = new Map([["negative", "▼"], ["neutral", "●"], ["positive", "▲"], ["unknown", "○"]]);
const OTHER_TONES = 6;
const otherLabels = [];

// The class that gives an element a label's colour, as --tone.
export function tone(label) {
  if (SHAPES.has(label)) return label;
  if (!otherLabels.includes(label)) otherLabels.push(label);
  return `tone-${otherLabels.indexOf(label) % OTHER_TONES}`;
}

export const Mark = ({ label }) => html`<i class="mark ${tone(label)}" aria-hidden="true">${SHAPES.get(label) ?? "■"}</i>`;

export const Card = ({ id, title, aside, children, ...rest }) => html`
  <section id=${id} class="card" aria-labelledby="${id}-title" ...${rest}>
    <div class="heading"><h2 id="${id}-title" tabindex="-1">${title}</h2>${aside}</div>
    ${children}
  </section>`;

// For a control that removes itself: the focus goes to the heading of its card, and not back to the top of the page.
export const focusCard = (id) => document.getElementById(`${id}-title`)?.focus({ preventScroll: true });

// A real link, so that it can be copied or opened in a new tab. A plain click stays in the page.
export function SelectionLink({ changes, children }) {
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(changes);
    document.getElementById("posts")?.scrollIntoView({ block: "nearest" });
    focusCard("posts");
  };
  return html`<a href=${linkTo(changes)} onClick=${follow}>${children}</a>`;
}

export const Progress = ({ share, children }) => html`
  <label class="progress quiet"><progress value=${share}></progress>${children} ${Math.floor(100 * share)}%</label>`;

export function commandFor(text) {
  return pipelineName() === "main" || text.includes("--pipeline") ? text : `${text} --pipeline ${pipelineName()}`;
}

// Messages write commands in backticks or after a colon, as in "Start one: moodwire worker".
export const Advice = ({ text }) => text.split(/`(moodwire [^`]*)`|(?<=: )(moodwire .*)$/).map((part, at) => (
  part && at % 3 ? html`<code>${commandFor(part)}</code>` : part));

// How a share has changed since the span before. An arrow marks only a change that is beyond chance.
export function Change({ change: own }) {
  const arrow = { rose: "↑", fell: "↓" }[own?.verdict];
  return own && html`
    <span class="change ${arrow ? "clear" : ""}" title="Against the span before: ${own.verdict}, ${points(own.low, 1)} to ${points(own.high, 1)} points">
      <span aria-hidden="true">${arrow} </span>${points(Math.round(100 * own.after) / 100 - Math.round(100 * own.before) / 100)}<span class="unseen"> points, ${own.verdict}</span>
    </span>`;
}

// Tells its child, a function, how wide it is.
export class Measured extends Component {
  componentDidMount() {
    this.observer = new ResizeObserver(([{ contentRect }]) => this.setState({ width: contentRect.width }));
    this.observer.observe(this.base);
  }

  componentWillUnmount() {
    this.observer.disconnect();
  }

  render({ children, height }, { width }) {
    return html`<div class="measured" style=${{ height }}>${width > 0 && children(width)}</div>`;
  }
}
