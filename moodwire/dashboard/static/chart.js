// The chart and its table. Click a bar or drag across several to select them, or use the arrow keys and Enter.
import { Axis, Bars, BOTTOM, HEIGHT, layOut, TOP } from "./bars.js";
import { counted, number, spanName, sum } from "./format.js";
import { Component, html, Mark, Measured } from "./parts.js";
import { choose, NO_SPAN, selection } from "./selection.js";

function describe(bar, labels) {
  const counts = labels.map((label) => `${number(bar.counts[label] ?? 0)} ${label}`);
  return `${spanName(bar)}: ${counts.join(", ")}${bar.new_model ? `. From here, model ${bar.new_model}` : ""}`;
}

export class Chart extends Component {
  // The cursor and the start of a drag are kept as times, so that they stay on their bars as the chart moves on.
  state = { cursor: null, anchor: null, asShares: false };

  indexOf(time) {
    return time === null ? -1 : this.props.view.chart.bars.findLastIndex((bar) => bar.since <= time);
  }

  dragged() {
    const { bars } = this.props.view.chart;
    const ends = [this.state.anchor ?? this.state.cursor, this.state.cursor].map((time) => Math.max(this.indexOf(time), 0));
    return { since: bars[Math.min(...ends)].since, until: bars[Math.max(...ends)].until };
  }

  select() {
    const { since, until } = this.dragged();
    const { from, to } = selection();
    choose(`${since}` === from && `${until}` === to ? NO_SPAN : { range: this.props.view.range, from: since, to: until });
    this.setState({ anchor: null });
  }

  pointerHandlers({ lefts }) {
    const timeAt = ({ clientX, currentTarget }) => {
      const x = clientX - currentTarget.getBoundingClientRect().left;
      return this.props.view.chart.bars[Math.max(lefts.findLastIndex((left) => left <= x), 0)].since;
    };
    return {
      onPointerDown: (event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        this.setState({ anchor: timeAt(event), cursor: timeAt(event) });
      },
      onPointerMove: (event) => this.setState({ cursor: timeAt(event) }),
      onPointerUp: (event) => this.setState({ cursor: timeAt(event) }, () => this.state.anchor !== null && this.select()),
      onPointerLeave: () => this.setState({ cursor: null }),
      onPointerCancel: () => this.setState({ cursor: null, anchor: null }),
    };
  }

  onKeyDown = (event) => {
    const { bars } = this.props.view.chart;
    const at = this.state.cursor === null ? bars.length - 1 : Math.max(this.indexOf(this.state.cursor), 0);
    const target = { ArrowLeft: at - 1, ArrowRight: at + 1, PageUp: at + 10, PageDown: at - 10, Home: 0, End: Infinity }[event.key];
    if (target !== undefined) {
      const cursor = bars[Math.min(Math.max(target, 0), bars.length - 1)].since;
      this.setState({ cursor, anchor: event.shiftKey ? this.state.anchor ?? bars[at].since : null });
    } else if (event.key === "Enter" || event.key === " ") {
      this.setState({ cursor: bars[at].since }, () => this.select());
    } else if (event.key === "Escape") {
      this.setState({ anchor: null });
      choose(NO_SPAN);
    } else {
      return;
    }
    event.preventDefault();
  };

  render({ view }, { asShares, hasTable }) {
    const { chart } = view;
    const { label } = selection();
    const labels = label ? [label] : chart.labels;
    return html`
      <${Measured} height=${HEIGHT}>${(width) => this.plot(labels, width)}<//>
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

  plot(labels, width) {
    const { chart, span } = this.props.view;
    const layout = layOut(chart.bars, width);
    const at = this.indexOf(this.state.cursor);
    const { from, to } = selection();
    let marked = from || to ? span : null;
    if (this.state.anchor !== null) marked = this.dragged();
    const spoken = at < 0 ? chart.bars.length - 1 : at;
    return html`
      <div id="chart" tabindex="0" role="slider" aria-label="Posts over time" aria-describedby="chart-help"
        aria-valuemin="0" aria-valuemax=${chart.bars.length - 1} aria-valuenow=${spoken}
        aria-valuetext=${describe(chart.bars[spoken], labels)} onKeyDown=${this.onKeyDown}
        onBlur=${() => this.setState({ cursor: null, anchor: null })} ...${this.pointerHandlers(layout)}>
        <svg width=${width} height=${HEIGHT} aria-hidden="true">
          ${at >= 0 && html`<rect class="cursor" x=${layout.lefts[at]} y=${TOP} width=${layout.each} height=${HEIGHT - TOP - BOTTOM} />`}
          <${Bars} ...${{ chart, labels, layout, marked, width }} asShares=${this.state.asShares} />
          <${Axis} ...${{ chart, layout, width }} />
        </svg>
        ${at >= 0 && html`<${Tip} bar=${chart.bars[at]} labels=${labels} x=${layout.lefts[at]} each=${layout.each} width=${width} />`}
      </div>`;
  }
}

function Tip({ bar, labels, x, each, width }) {
  const place = x < width / 2 ? { left: x + each + 8 } : { right: width - x + 8 };
  return html`
    <div class="tip" style=${place}>
      <b>${spanName(bar)}</b>
      ${labels.map((label) => html`
        <div class="row"><span><${Mark} label=${label} />${label}</span><span>${number(bar.counts[label] ?? 0)}</span></div>`)}
      ${bar.new_model && html`<div class="quiet">From here, model ${bar.new_model}</div>`}
    </div>`;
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
