// The page: keeps the pipeline's state and the selection's figures fresh, and lays out the panels.
import { Chart } from "./chart.js";
import { Chips, Header } from "./controls.js";
import { Figures } from "./figures.js";
import { spanName } from "./format.js";
import { Alerts, Notice, PastAlerts, Trouble, Welcome } from "./notices.js";
import { Card, Component, html, Progress, SelectionLink } from "./parts.js";
import { Health, TryText } from "./pipeline.js";
import { Posts } from "./posts.js";
import { render } from "./preact.module.js";
import { linkTo, NOTHING, queryOf, selection } from "./selection.js";
import { ask, pinPipeline, Poller } from "./server.js";
import { Themes } from "./themes.js";
import { Topics } from "./topics.js";

const REFRESH_SECONDS = 2;

class Page extends Component {
  overview = new Poller(async (isCurrent) => {
    try {
      const overview = await ask("overview", { pipeline: selection().pipeline });
      if (isCurrent()) this.showOverview(overview);
    } catch (outage) {
      if (isCurrent()) this.setState({ outage });
    }
    return this.state.overview?.starting ? REFRESH_SECONDS / 4 : REFRESH_SECONDS;
  });

  figures = new Poller(async (isCurrent) => {
    try {
      const view = await ask("selection");
      if (isCurrent()) this.setState({ view, mistake: null, isLoading: false });
      return view.progress < 1 ? 0 : REFRESH_SECONDS;
    } catch (error) {
      if (isCurrent() && error.status < 500) this.setState({ view: null, mistake: error, isLoading: false });
      return REFRESH_SECONDS;
    }
  });

  refresh = () => this.figures.restart();

  componentDidMount() {
    addEventListener("popstate", () => {
      this.setState({ isLoading: true });
      this.overview.restart();
      this.refresh();
    });
    this.overview.restart();
  }

  showOverview(overview) {
    const before = this.state.overview?.status;
    pinPipeline(overview.status.pipeline);
    // With several pipelines, a link must say which one it is about.
    if (overview.pipelines.length > 1 && overview.totals[""] && !selection().pipeline) {
      history.replaceState(null, "", linkTo({ pipeline: overview.status.pipeline }));
    }
    this.setState({ overview, outage: null });
    if (before?.pipeline !== overview.status.pipeline || (!before.processed && overview.status.processed)) this.refresh();
  }

  render(_, { overview, view, outage, mistake, isLoading }) {
    const hasPosts = Boolean(overview?.totals[""]);
    return html`
      <${Header} overview=${overview} view=${view} hasPosts=${hasPosts} />
      <main class=${outage && "stale"}>
        <div id="outage" role="alert">${outage && html`<${Outage} error=${outage} />`}</div>
        ${overview && html`
          <${Trouble} overview=${overview} />
          <${Alerts} alerts=${overview.alerts} />
          ${!hasPosts && html`<${Welcome} overview=${overview} />`}
          <div id="mistake" role="alert">${hasPosts && mistake && html`<${Mistake} error=${mistake} />`}</div>
          ${view && hasPosts && html`<${Sentiment} ...${{ view, isLoading }} classes=${overview.classes} refresh=${this.refresh} />`}
          <${Columns} ...${{ overview, view, isLoading, hasPosts }} refresh=${this.refresh} />`}
      </main>`;
  }
}

function Outage({ error }) {
  if (error.status === 404) {
    return html`<${Notice} title="No such pipeline">${error.message} <a href="./">Open the dashboard afresh</a><//>`;
  }
  return html`<${Notice} title="This page is out of date">${error.message} The page keeps trying.<//>`;
}

const Mistake = ({ error }) => html`
  <${Notice} title="This selection cannot be shown">
    ${error.message} <${SelectionLink} changes=${NOTHING}>Clear the selection<//>
  <//>`;

function Sentiment({ view, isLoading, classes, refresh }) {
  const aside = html`<span id="span" class="quiet">${spanName(view.span)}</span><${Chips} view=${view} />`;
  return html`
    <${Card} id="mood" title="Sentiment" aside=${aside} aria-busy=${isLoading}>
      <${Figures} ...${{ view, classes, refresh }} />
      <${Chart} view=${view} />
      ${view.is_partial && html`<${Progress} share=${view.progress}>Still counting:<//>`}
    <//>`;
}

// In the order of a narrow screen. On a wide one the posts stand beside the rest.
function Columns({ overview: { status, classes, cleared }, view, isLoading, hasPosts, refresh }) {
  const isExploring = Boolean(view) && hasPosts;
  return html`
    <div class=${isExploring && "columns"}>
      <div aria-busy=${isLoading}>
        ${isExploring && html`<${Themes} view=${view} isLoading=${isLoading} />`}
        ${view && html`<${Topics} view=${view} refresh=${refresh} />`}
      </div>
      ${isExploring && html`<${Posts} query="${status.pipeline}?${queryOf()}" ...${{ view, classes, refresh }} />`}
      <div><${PastAlerts} alerts=${cleared} /><${TryText} /><${Health} status=${status} /></div>
    </div>`;
}

render(html`<${Page} />`, document.getElementById("page"));
