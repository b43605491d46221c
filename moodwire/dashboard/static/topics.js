// The topics side by side: a line for each one's share over time, with the alerts marked, and the editor.
import { counted, interval, moment, number, percent } from "./format.js";
import { Card, Change, Component, focusCard, html, Mark } from "./parts.js";
import { choose, selection, toggle } from "./selection.js";
import { ask } from "./server.js";
import { BOTTOM, Grid, HEIGHT, scaleTo, TimeChart, TOP } from "./timechart.js";

const SHOWN_AT_FIRST = 6;
const FEWEST_RANKED = 20, FEWEST_IN_THEME = 5, LEAST_THEME_SHARE = 0.1;
const NAME_WIDTH = 84, NAME_HEIGHT = 14, LONGEST_NAME = 11;
const OTHER = "(other)";

export class Topics extends Component {
  render({ view, overview, refresh }, { showsAll, isEditing }) {
    const chosen = selection().topic;
    const shareOf = ({ figures }) => figures.shares.find(({ label }) => label === view.line_label)?.share ?? null;
    const isRanked = ({ name, figures: { posts, unknown } }) => name !== OTHER && posts - unknown >= Math.max(FEWEST_RANKED, unknown);
    const rank = (topic) => (isRanked(topic) ? Math.round(100 * shareOf(topic)) : -1);
    const shown = view.topics.filter((topic, at) => showsAll || at < SHOWN_AT_FIRST || topic.name === chosen);
    shown.sort((one, other) => rank(other) - rank(one) || one.name.localeCompare(other.name));
    const lined = view.topics.filter((topic) => topic.line?.some(Boolean)).sort((one, other) => one.name.localeCompare(other.name));
    const colour = (topic) => `line-${lined.indexOf(topic)}`;
    const isCompared = Object.keys(view.findings?.comparison?.topics ?? {}).length > 0;
    const about = view.topics.length ? `The ${view.line_label} share of each${isCompared ? ", and its change in points" : ""}` : "None yet. A topic counts the posts that have its words.";
    const aside = html`
      <span class="quiet">${about}</span>
      <button class="plain push" aria-expanded=${Boolean(isEditing)} onClick=${() => this.setState({ isEditing: !isEditing })}>Edit</button>`;
    return html`
      <${Card} id="topics" title="Topics" aside=${aside}>
        ${isEditing && html`<${Editor} ...${{ overview, refresh }} />`}
        <div class=${lined.length > 0 && "beside"}>
          ${lined.length > 0 && html`<${Lines} topics=${lined} alerts=${[...overview.alerts, ...overview.cleared]} ...${{ view, colour }} />`}
          <div>
            <ul>${shown.map((topic) => html`
              <${Topic} key=${topic.name} share=${shareOf(topic)} colour=${colour(topic)} ...${{ topic, view, chosen }} />`)}
            </ul>
            ${view.topics.length > SHOWN_AT_FIRST && html`
              <button class="plain" onClick=${() => this.setState({ showsAll: !showsAll })}>
                ${showsAll ? "Show fewer" : `Show all ${number(view.topics.length)}`}
              </button>`}
          </div>
        </div>
      <//>`;
  }
}

function Topic({ topic: { name, figures }, view: { findings, line_label: label }, share, colour, chosen }) {
  const audited = findings?.audited_topics[name]?.[label];
  const themes = chosen && chosen !== name ? [] : findings?.themes[label] ?? [];
  const fewest = Math.max(FEWEST_IN_THEME, LEAST_THEME_SHARE * figures.shares.find((own) => own.label === label)?.count);
  const [theme] = themes.filter(({ topics }) => topics[name] >= fewest)
    .sort((one, other) => other.topics[name] - one.topics[name]);
  const about = html`
    <span class="name"><i class="swatch ${colour}"></i><bdi>${name === OTHER ? "Other topics" : name}</bdi> <small>${counted(figures.posts, "post")}</small></span>
    ${share !== null && html`
      <span class="share"><b>${percent(share)}</b><span class="unseen"> ${label}</span> <${Change} change=${findings?.comparison?.topics[name]?.[label]} /></span>`}
    ${theme && html`<small class="leading">Largest theme: <bdi>${theme.phrase}</bdi></small>`}
    ${audited && html`<small class="audited">audited: ${percent(audited.share)} (${interval(audited)})</small>`}`;
  return html`
    <li class="topic">
      ${name === OTHER
        ? html`<div>${about}</div>`
        : html`<button aria-pressed=${name === chosen} onClick=${() => toggle("topic", name)}>${about}</button>`}
    </li>`;
}

function Lines({ view, topics, alerts, colour }) {
  const { bars } = view.chart;
  const chosen = selection().topic;
  const top = Math.min(Math.ceil(5 * Math.max(0.01, ...topics.flatMap(({ line }) => line.map((point) => point?.share ?? 0)))) / 5, 1);
  const y = scaleTo(top);
  const within = (since, until) => bars.flatMap((bar, at) => (bar.until > since && bar.since < (until ?? Infinity) ? [at] : []));
  const marks = alerts.filter((alert) => alert.kind !== "stall").map((alert) => ({ ...alert, bars: within(alert.began, alert.cleared) }));
  const rows = (at) => topics.filter(({ line }) => line[at]).sort((one, other) => other.line[at].share - one.line[at].share);
  const alertsAt = (at) => marks.filter((mark) => mark.bars.includes(at)).map(({ topic }) => `alert on ${topic || "all posts"}`);

  function draw({ layout: { each, lefts }, marked, width }) {
    const band = (places, kind) => places.length > 0 && html`
      <rect class=${kind} x=${lefts[places[0]]} y=${TOP} width=${lefts[places.at(-1)] + each - lefts[places[0]]} height=${HEIGHT - TOP - BOTTOM} />`;
    const isJoined = (line, at) => line[at - 1] && !bars[at].after_break;
    const path = (line) => line.map((point, at) => point && `${isJoined(line, at) ? "L" : "M"}${lefts[at] + each / 2} ${y(point.share)}h0`).join("");
    return html`
      ${marked && band(within(marked.since, marked.until), "selected")}
      ${marks.map((mark) => mark.bars.length > 0 && html`
        <g class="alert-mark ${colour(topics.find(({ name }) => name === mark.topic))}">
          ${band(mark.bars, "")}<text x=${lefts[mark.bars[0]]} y=${TOP - 5}>⚑ alert</text>
        </g>`)}
      <${Grid} values=${[0, top / 2, top]} name=${percent} ...${{ y, width }} />
      ${placed(topics, y).map(([topic, height]) => html`
        <g key=${topic.name} class="line ${colour(topic)} ${chosen && chosen !== topic.name ? "faint" : ""}">
          <path d=${path(topic.line)} />
          <text x=${width + 6} y=${height + 4}>${topic.name.length > LONGEST_NAME ? `${topic.name.slice(0, LONGEST_NAME - 1)}…` : topic.name}</text>
        </g>`)}`;
  }

  const describe = (at) => [...rows(at).map(({ name, line }) => `${name} ${percent(line[at].share)}`), ...alertsAt(at)].join(", ");
  const tip = (at) => html`
    ${rows(at).map((topic) => html`
      <div class="row">
        <span><i class="swatch ${colour(topic)}"></i><bdi>${topic.name}</bdi></span>
        <span><${Mark} label=${view.line_label} />${percent(topic.line[at].share)} of ${number(topic.line[at].posts)}</span>
      </div>`)}
    ${alertsAt(at).map((text) => html`<div class="quiet">⚑ ${text}</div>`)}`;
  return html`
    <${TimeChart} id="topic-chart" name="Each topic's ${view.line_label} share over time" margin=${NAME_WIDTH} ...${{ view, draw, describe, tip }} />`;
}

// Each topic with the height of its name, which is beside the end of its line unless that would cover another's.
function placed(topics, y) {
  let lowest = Infinity;
  const ends = topics.map((topic) => [topic, y(topic.line.findLast(Boolean).share)]).sort(([, one], [, other]) => other - one);
  return ends.map(([topic, height], at) => {
    lowest = Math.max(Math.min(height, lowest - NAME_HEIGHT), NAME_HEIGHT * (ends.length - at - 0.5));
    return [topic, lowest];
  });
}

class Editor extends Component {
  async change(body) {
    const error = await ask("topics", {}, body).then(() => null, (failure) => failure);
    this.setState(error ? { error } : { error, edited: null });
    this.props.refresh();
    return !error;
  }

  submit = (name) => async (event) => {
    event.preventDefault();
    const { topic, terms } = event.target.elements;
    if (await this.change({ name: name ?? topic.value, terms: terms.value, replace: Boolean(name) })) event.target.reset();
  };

  remove = (name) => async () => {
    focusCard("topics");
    if (await this.change({ name, remove: true }) && selection().topic === name) choose({ topic: "" });
  };

  render({ overview: { tracked, status } }, { error, edited }) {
    const form = ({ name, terms }) => html`
      <form onSubmit=${this.submit(name)}>
        <b><bdi>${name}</bdi></b>
        <input name="terms" aria-label="The terms of ${name}" defaultValue=${terms.join(", ")} required autocomplete="off" autofocus />
        <button class="primary">Save</button>
      </form>`;
    const row = ({ name, terms, since }) => html`
      <div class="row">
        <span><b><bdi>${name}</bdi></b> <span class="quiet"><bdi>${terms.join(", ")}</bdi> · tracked since ${moment(Date.parse(since) / 1000)}</span></span>
        <button class="plain push" onClick=${() => this.setState({ edited: name })}>Change<span class="unseen"> ${name}</span></button>
        <button class="plain" onClick=${this.remove(name)}>Stop tracking<span class="unseen"> ${name}</span></button>
      </div>`;
    return html`
      <div id="editor">
        <form onSubmit=${this.submit()}>
          <label>Name <input name="topic" required maxlength="64" autocomplete="off" /></label>
          <label>Words, with commas <input name="terms" placeholder="the name" autocomplete="off" /></label>
          <button class="primary">Track</button>
        </form>
        <p class="error" role="alert">${error?.message}</p>
        <ul>
          ${tracked.map((topic) => html`<li key=${topic.name}>${(topic.name === edited ? form : row)(topic)}</li>`)}
          ${status.feeds.flatMap(({ feed, terms }) => Object.entries(terms).map(([name, words]) => html`
            <li><b><bdi>${name}</bdi></b> <span class="quiet"><bdi>${words.join(", ")}</bdi> · from the ${feed} feed's <code>--track</code></span></li>`))}
        </ul>
        <p class="quiet">Feeds collect these topics from now on. On this page, a topic also counts the earlier posts that are retained.</p>
      </div>`;
  }
}
