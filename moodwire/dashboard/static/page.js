// The page: keeps the pipeline's state and the selection's figures fresh, and lays out the panels.
import { BarChart } from "./bars.js";
import { Chips, Header } from "./controls.js";
import { Figures } from "./figures.js";
import { spanName, useUtc, zoneName } from "./format.js";
import { Alerts, Health, Notice, PastAlerts, Trouble, Welcome } from "./notices.js";
import { Card, Component, html, Progress, SelectionLink } from "./parts.js";
import { Posts, TryText } from "./posts.js";
import { render } from "./preact.module.js";
import { linkTo, NOTHING, queryOf, selection, showInAddress } from "./selection.js";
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
      // A new selection's figures are shown first, without waiting for its themes.
      const view = await ask("selection", this.state.isLoading || !this.state.view ? { quick: 1 } : {});
      if (isCurrent()) this.showView(view);
      return view.progress < 1 ? 0 : REFRESH_SECONDS;
    } catch (error) {
      if (isCurrent() && error.status < 500) this.setState({ view: null, mistake: error, isLoading: false });
      return REFRESH_SECONDS;
    }
  });

  refresh = () => {
    this.overview.restart();
    this.figures.restart();
  };

  componentDidMount() {
    addEventListener("popstate", () => {
      this.setState({ isLoading: true });
      this.refresh();
    });
    this.overview.restart();
  }

  showOverview(overview) {
    const before = this.state.overview?.status;
    pinPipeline(overview.status.pipeline);
    // With several pipelines, a link must say which one it is about.
    if (overview.pipelines.length > 1 && overview.totals[""] && !selection().pipeline) {
      history.replaceState(queryOf({ pipeline: overview.status.pipeline }), "", linkTo({ pipeline: overview.status.pipeline }));
    }
    this.setState({ overview, outage: null });
    if (before?.pipeline !== overview.status.pipeline || (!before.processed && overview.status.processed)) this.figures.restart();
  }

  // This tab moves on with the clock. A copy of its link must still show these posts tomorrow, so it gets their span.
  showView(view) {
    const isMoving = view.span.until === null && view.range !== "all";
    showInAddress(isMoving ? { range: view.range, from: view.span.since, to: view.chart.bars.at(-1).until } : {});
    useUtc(view.has_only_dates);
    this.setState({ view, mistake: null, isLoading: false });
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
          ${view && html`<${Topics} ...${{ view, overview }} refresh=${this.refresh} />`}
          ${view && hasPosts && html`<${Columns} ...${{ overview, view, isLoading }} refresh=${this.refresh} />`}
          <${PastAlerts} alerts=${overview.cleared} /><${TryText} /><${Health} overview=${overview} />`}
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

// In the order of a narrow screen. On a wide one the themes stand beside the figures and the posts.
function Columns({ overview: { status, classes, tracked }, view, isLoading, refresh }) {
  const aside = html`<span class="quiet"><span id="span">${spanName(view.span)}</span> <span id="zone">· times in ${zoneName()}</span></span><${Chips} view=${view} />`;
  return html`
    <div class="columns">
      <${Card} id="mood" title="Sentiment" aside=${aside} aria-busy=${isLoading}>
        <${Figures} ...${{ view, classes, refresh }} />
        <${BarChart} view=${view} />
        ${view.is_partial && html`<${Progress} share=${view.progress}>Still counting:<//>`}
      <//>
      <${Themes} ...${{ view, isLoading, tracked, refresh }} />
      <${Posts} query="${status.pipeline}?${queryOf()}" topics=${JSON.stringify(tracked)} ...${{ view, classes }} />
    </div>`;
}

render(html`<${Page} />`, document.getElementById("page"));
