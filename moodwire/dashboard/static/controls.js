// The controls that set the selection: the header, and the chips that show and clear its parts.
import { fieldSeconds, fieldTime } from "./format.js";
import { Component, focusCard, html } from "./parts.js";
import { choose, NO_SPAN, NOTHING, selection } from "./selection.js";

const RANGES = ["15m", "1h", "6h", "24h", "7d", "30d", "all"];

export function Header({ overview, view, hasPosts }) {
  const pipeline = overview?.status.pipeline;
  const switchTo = ({ target }) => choose({ ...NOTHING, pipeline: target.value });
  return html`
    <header>
      <h1>moodwire</h1>
      ${overview?.pipelines.length > 1 && html`
        <select id="pipeline" aria-label="Pipeline" value=${pipeline} onChange=${switchTo}>
          ${overview.pipelines.map((name) => html`<option>${name}</option>`)}
        </select>`}
      ${pipeline === "sample" && html`<span class="quiet">made-up posts</span>`}
      ${hasPosts && html`<${Search} words=${selection().q} /><${Ranges} view=${view} />`}
    </header>`;
}

class Search extends Component {
  // The field is the user's while they type. It is set only when the selection's words change.
  componentDidMount() {
    this.base.elements.q.value = this.props.words;
  }

  componentDidUpdate(before) {
    if (before.words !== this.props.words) this.componentDidMount();
  }

  render() {
    const submit = (event) => {
      event.preventDefault();
      choose({ q: event.target.elements.q.value.trim() });
    };
    const emptied = ({ target }) => target.value || choose({ q: "" });
    return html`
      <form role="search" onSubmit=${submit}>
        <input id="search" name="q" type="search" aria-label="Search for words" placeholder="Search for words"
          title='Words in any form, "an exact phrase", this OR that, -without' onInput=${emptied} />
      </form>`;
  }
}

class Ranges extends Component {
  pick = (event) => {
    event.preventDefault();
    const [since, until] = [...event.target.querySelectorAll("input")].map(({ value }) => fieldSeconds(value));
    choose({ ...NO_SPAN, range: `${since}-${until}` });
    this.close();
  };

  close() {
    this.setState({ dates: null });
    document.getElementById("dates").focus();
  }

  render({ view }, { dates }) {
    const now = Date.now() / 1000;
    const shown = [view?.span.since ?? now - 3600, 60 * Math.ceil((view?.span.until ?? now) / 60)];
    const current = view?.range ?? selection().range;
    return html`
      <nav class="segments" aria-label="Time range" onKeyDown=${({ key }) => dates && key === "Escape" && this.close()}>
        ${RANGES.map((range) => html`
          <button aria-pressed=${range === current} onClick=${() => choose({ ...NO_SPAN, range })}>${range}</button>`)}
        <button id="dates" class=${view && !RANGES.includes(current) && "on"} aria-expanded=${Boolean(dates)}
          onClick=${() => this.setState({ dates: dates ? null : shown.map(fieldTime) })}>Dates</button>
        ${dates && html`
          <form class="card popover" onSubmit=${this.pick}>
            <label>From <input type="datetime-local" min="1970-01-02T00:00" required defaultValue=${dates[0]} /></label>
            <label>To <input type="datetime-local" min="1970-01-02T00:00" required defaultValue=${dates[1]} /></label>
            <button class="primary">Show</button>
          </form>`}
      </nav>`;
  }
}

export function Chips({ view }) {
  const { from, to, topic, label, q, theme } = selection();
  const act = (changes) => () => {
    choose(changes);
    focusCard("mood");
  };
  const chip = (name, changes) => html`
    <button key=${Object.keys(changes)[0]} class="chip" onClick=${act(changes)}>
      <span class="unseen">Clear </span><bdi>${name}</bdi><i aria-hidden="true">×</i>
    </button>`;
  const zoomed = { ...NO_SPAN, range: `${view.span.since}-${view.span.until ?? ""}` };
  return html`
    <div id="chips">
      ${(from || to) && [
        html`<button key="zoom" class="plain" onClick=${act(zoomed)}>Zoom in</button>`,
        chip("selected span", NO_SPAN),
      ]}
      ${topic && chip(`topic: ${topic}`, { topic: "" })}
      ${label && chip(label, { label: "" })}
      ${theme && chip(`theme: ${theme}`, { theme: "" })}
      ${q && chip(`words: ${q}`, { q: "" })}
    </div>`;
}
