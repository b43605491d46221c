// The chart of posts over time, as stacked bars and as a table.
import { compact, counted, number, percent, spanName, sum } from "./format.js";
import { Component, html, Mark, tone } from "./parts.js";
import { choose, selection } from "./selection.js";
import { Grid, scaleTo, TimeChart } from "./timechart.js";

const WIDEST_BAR = 56;

export class BarChart extends Component {
  render({ view }, { asShares = false, hasTable }) {
    const { chart } = view;
    const labels = selection().label ? [selection().label] : chart.labels;
    const size = (at, label) => number(chart.bars[at].counts[label] ?? 0);
    const model = (at) => chart.bars[at].new_model && `From here, model ${chart.bars[at].new_model}`;
    const describe = (at) => [...labels.map((label) => `${size(at, label)} ${label}`), model(at)].filter(Boolean).join(", ");
    const tip = (at) => html`
      ${labels.map((label) => html`<div class="row"><span><${Mark} label=${label} />${label}</span><span>${size(at, label)}</span></div>`)}
      <div class="quiet">${model(at)}</div>`;
    const draw = (plot) => html`<${Bars} ...${{ ...plot, chart, labels, asShares }} />`;
    return html`
      <${TimeChart} id="chart" name="Posts over time" widest=${WIDEST_BAR} ...${{ view, draw, describe, tip }} />
      <div class="under">
        <span id="step" class="quiet">There is a bar for every ${chart.step_name}. <span id="chart-help">Click one or drag across to see the posts.
          <span class="unseen"> Arrow keys move, Shift extends, Enter selects and Escape clears.</span></span></span>
        <div class="segments small">
          <button aria-pressed=${asShares} onClick=${() => this.setState({ asShares: !asShares })}>As shares</button>
          <button aria-pressed=${Boolean(hasTable)} onClick=${() => this.setState({ hasTable: !hasTable })}>Table</button>
        </div>
      </div>
      ${chart.undrawn > 0 && html`<p class="quiet">The dates of ${counted(chart.undrawn, "earlier post")} were not kept, so no bar shows them.</p>`}
      ${hasTable && html`<${Table} view=${view} />`}`;
  }
}

function gridLines(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 4, 1)));
  const step = [1, 2, 5, 10].map((times) => times * power).find((size) => 5 * size > most);
  return [0, 1, 2, 3, 4].map((times) => times * step).filter((line) => line <= Math.max(most, 1));
}

const labelled = (bar) => sum(Object.values(bar.counts)) - (bar.counts.unknown ?? 0);

function Bars({ chart, labels, layout: { each, lefts }, marked, width, asShares }) {
  const drawn = asShares ? labels.filter((label) => label !== "unknown") : labels;
  const size = (bar, label) => (bar.counts[label] ?? 0) / (asShares ? labelled(bar) || 1 : 1);
  const most = asShares ? 1 : Math.max(...chart.bars.map((bar) => sum(drawn.map((label) => size(bar, label)))), 1);
  const y = scaleTo(most);
  const gap = each > 5 ? Math.min(each * 0.2, 6) : 0.5;
  const isMarked = (bar) => bar.until > marked.since && bar.since < (marked.until ?? Infinity);
  const stack = (bar, at) => {
    const total = sum(drawn.map((label) => size(bar, label)));
    const lift = total ? Math.max(2 / (y(0) - y(total)), 1) : 1; // a bar of one post among thousands must still show
    let below = 0;
    return html`<g key=${bar.since} class="bar ${marked && !isMarked(bar) ? "faint" : ""}">${drawn.map((label) => {
      const [bottom, top] = [y(below), y(below += lift * size(bar, label))];
      return bottom > top && html`<rect class=${tone(label)} x=${lefts[at] + gap / 2} y=${top} width=${each - gap} height=${bottom - top} />`;
    })}</g>`;
  };
  return html`
    <${Grid} values=${asShares ? [0, 0.5, 1] : gridLines(most)} name=${asShares ? percent : compact} ...${{ y, width }} />
    ${chart.bars.map(stack)}`;
}

function Table({ view: { chart, range } }) {
  const pick = (bar) => () => choose({ range, from: bar.since, to: bar.until });
  return html`
    <div class="scroll tall" tabindex="0" role="region" aria-label="The chart as a table">
      <table id="chart-table">
        <thead><tr><th>Period</th><th>Posts</th>${chart.labels.map((label) => html`<th>${label}</th>`)}</tr></thead>
        <tbody>${chart.bars.map((bar) => html`
          <tr key=${bar.since}>
            <th scope="row">
              <button class="plain" onClick=${pick(bar)}>${spanName(bar)}</button>${bar.new_model && ` from here, model ${bar.new_model}`}
            </th>
            <td>${number(sum(Object.values(bar.counts)))}</td>
            ${chart.labels.map((label) => html`<td>${number(bar.counts[label] ?? 0)}</td>`)}
          </tr>`)}
        </tbody>
      </table>
    </div>`;
}
