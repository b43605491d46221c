// Each topic's posts and shares in the selection, with a line of its mood over the chart's span.
import { counted, moment, number, percent, spanName } from "./format.js";
import { Card, Component, focusCard, html, Mark, Measured, tone } from "./parts.js";
import { choose, selection, toggle } from "./selection.js";
import { ask } from "./server.js";

const SHOWN_AT_FIRST = 8;
const LINE_HEIGHT = 42;
const OTHER = "(other)";

export class Topics extends Component {
  async change(body) {
    try {
      await ask("topics", {}, body);
      this.setState({ error: null });
      this.props.refresh();
      return true;
    } catch (error) {
      this.setState({ error });
      return false;
    }
  }

  add = async (event) => {
    event.preventDefault();
    const form = event.target;
    if (await this.change({ name: form.elements.topic.value, terms: form.elements.terms.value })) form.reset();
  };

  remove = (name) => async () => {
    focusCard("topics");
    if (await this.change({ name, remove: true }) && selection().topic === name) choose({ topic: "" });
  };

  render({ view }, { showsAll, isEditing, error }) {
    const chosen = selection().topic;
    const shown = view.topics.filter((topic, at) => showsAll || at < SHOWN_AT_FIRST || topic.name === chosen);
    shown.sort((one, other) => one.name.localeCompare(other.name)); // by name, so that rows do not swap as posts come
    const edit = html`
      <button class="plain push" aria-expanded=${Boolean(isEditing)} onClick=${() => this.setState({ isEditing: !isEditing })}>Edit</button>`;
    return html`
      <${Card} id="topics" title="Topics" aside=${edit}>
        ${!view.topics.length && !isEditing && html`<p class="quiet">None yet. A topic counts the posts that have its words.</p>`}
        ${view.topics.length > 0 && html`<p class="hint quiet">Each line is the ${view.line_label} share over time.</p>`}
        ${isEditing && html`<${Editor} topics=${view.topics} add=${this.add} remove=${this.remove} error=${error} />`}
        <ul>${shown.map((topic) => html`<${Topic} key=${topic.name} ...${{ topic, view, chosen }} />`)}</ul>
        ${view.topics.length > SHOWN_AT_FIRST && html`
          <button class="plain" onClick=${() => this.setState({ showsAll: !showsAll })}>
            ${showsAll ? "Show fewer" : `Show all ${number(view.topics.length)}`}
          </button>`}
      <//>`;
  }
}

const Editor = ({ topics, add, remove, error }) => html`
  <div id="editor">
    <form onSubmit=${add}>
      <label>Name <input name="topic" required maxlength="64" autocomplete="off" /></label>
      <label>Words, with commas <input name="terms" placeholder="the name" autocomplete="off" /></label>
      <button class="primary">Track</button>
    </form>
    <p class="error" role="alert">${error?.message}</p>
    <ul>${topics.filter((topic) => topic.tracked).map(({ name, tracked }) => html`
      <li key=${name} class="row">
        <span><b>${name}</b> <span class="quiet">${tracked.terms.join(", ")}</span></span>
        <button class="plain" onClick=${remove(name)}>Stop tracking<span class="unseen"> ${name}</span></button>
      </li>`)}
    </ul>
    <p class="quiet">A change applies to posts from now on. Earlier posts keep the topics that they have.</p>
  </div>`;

function Topic({ topic: { name, figures, line, tracked }, view, chosen }) {
  const shares = figures.shares.filter(({ label, share }) => share !== null && label !== "neutral").slice(0, 3);
  const about = html`
    <span class="name"><bdi>${name === OTHER ? "Other topics" : name}</bdi> <small>${counted(figures.posts, "post")}</small></span>
    <small>${shares.map(({ label, share }) => html`
      <span class="share"><${Mark} label=${label} />${percent(share)}<span class="unseen"> ${label} </span></span>`)}
    </small>
    ${tracked && html`<small>tracked since ${moment(Date.parse(tracked.since) / 1000)}</small>`}`;
  return html`
    <li class="topic ${name === chosen ? "on" : ""}">
      ${name === OTHER
        ? html`<div>${about}</div>`
        : html`<button aria-pressed=${name === chosen} onClick=${() => toggle("topic", name)}>${about}</button>`}
      ${line && html`<${Line} line=${line} bars=${view.chart.bars} label=${view.line_label} name=${name} />`}
    </li>`;
}

// The share of one label, bar by bar. The line stops where there were no posts.
class Line extends Component {
  render({ line, bars, label, name }, { at }) {
    return html`<${Measured} height=${LINE_HEIGHT}>${(width) => {
      const x = (index) => 2 + ((width - 4) * (index + 0.5)) / line.length;
      const y = (share) => LINE_HEIGHT - 3 - share * (LINE_HEIGHT - 6);
      const isJoined = (index) => index > 0 && line[index - 1] !== null && !bars[index].after_break;
      const path = line.map((point, index) => point && `${isJoined(index) ? "L" : "M"}${x(index)} ${y(point.share)}h0`).join("");
      const point = (event) => Math.min(Math.max(Math.floor((event.offsetX / width) * line.length), 0), line.length - 1);
      return html`
        <svg class="line ${tone(label)}" width=${width} height=${LINE_HEIGHT} role="img"
          aria-label="The ${label} share of ${name} over time. Choose the topic for its chart and table."
          onPointerMove=${(event) => this.setState({ at: point(event) })} onPointerLeave=${() => this.setState({ at: null })}>
          <path d=${path} />
          ${line[at] && html`<circle cx=${x(at)} cy=${y(line[at].share)} r="3" />`}
        </svg>
        ${bars[at] && html`<${LineTip} point=${line[at]} bar=${bars[at]} label=${label} />`}`;
    }}<//>`;
  }
}

const LineTip = ({ point, bar, label }) => html`
  <div class="tip">
    <b>${spanName({ since: point?.since ?? bar.since, until: bar.until })}</b>
    <div>${point ? `${percent(point.share)} ${label}, of ${counted(point.posts, "post")}` : "no posts"}</div>
  </div>`;
