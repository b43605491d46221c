// The stacked bars. Click a bar or drag across several to select them, or use the arrow keys and Enter.
import { compact, counted, number, percent, spanName, sum, tickName } from "./format.js";
import { Component, html, Mark, Measured, tone } from "./parts.js";
import { choose, NO_SPAN, selection } from "./selection.js";

const HEIGHT = 236, TOP = 18, BOTTOM = 40, LEFT = 40;
const WIDEST_BAR = 56, BREAK_WIDTH = 28, TICK_SPACE = 84;

// Where each bar starts. A long stretch with no posts is drawn as a break.
function layOut(bars, width) {
  const breaks = bars.filter((bar) => bar.after_break).length;
  const each = Math.min((width - LEFT - breaks * BREAK_WIDTH) / bars.length, WIDEST_BAR);
  let passed = 0;
  const lefts = bars.map((bar, at) => {
    if (bar.after_break) passed++;
    return LEFT + at * each + passed * BREAK_WIDTH;
  });
  return { each, lefts };
}

function gridLines(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 4, 1)));
  const step = [1, 2, 5, 10].map((times) => times * power).find((size) => 5 * size > most);
  return [0, 1, 2, 3, 4].map((times) => times * step).filter((line) => line <= Math.max(most, 1));
}

// Labels the roundest times that leave room for each other, and the first bar after each break.
function ticks({ bars, step }, { each, lefts }, width) {
  const periods = [60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  const period = step < 86400 && step >= 10 && periods.find((size) => size % step === 0 && (size / step) * each >= TICK_SPACE);
  const offset = -60 * new Date(1000 * bars[0].since).getTimezoneOffset();
  const isRound = (bar) => !period || (bar.since + offset) % period < step;
  const found = [];
  bars.forEach((bar, at) => {
    const isCrowded = () => lefts[at] - found.at(-1)?.x < TICK_SPACE - 1;
    if (bar.after_break && isCrowded()) found.pop();
    const isFirst = bar.after_break || (at === 0 && !bars.some(isRound));
    if (isFirst || (isRound(bar) && !isCrowded() && lefts[at] < width - 30)) found.push({ x: lefts[at], lines: tickName(bar.since, step) });
  });
  return found;
}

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
        <span id="step" class="quiet">A bar is ${chart.step_name}. <span id="chart-help">Click one or drag across to see the posts.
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

const labelled = (bar) => sum(Object.values(bar.counts)) - (bar.counts.unknown ?? 0);

function Bars({ chart, labels, layout: { each, lefts }, marked, width, asShares }) {
  const drawn = asShares ? labels.filter((label) => label !== "unknown") : labels;
  const size = (bar, label) => (bar.counts[label] ?? 0) / (asShares ? labelled(bar) || 1 : 1);
  const most = asShares ? 1 : Math.max(...chart.bars.map((bar) => sum(drawn.map((label) => size(bar, label)))), 1);
  const y = (value) => HEIGHT - BOTTOM - (value / most) * (HEIGHT - BOTTOM - TOP);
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
    ${(asShares ? [0, 0.5, 1] : gridLines(most)).map((value) => html`
      <line class="grid" x1=${LEFT} x2=${width} y1=${y(value)} y2=${y(value)} />
      <text x=${LEFT - 8} y=${y(value) + 4} text-anchor="end">${asShares ? percent(value) : compact(value)}</text>`)}
    ${chart.bars.map(stack)}`;
}

function Axis({ chart, layout, width }) {
  const floor = HEIGHT - BOTTOM;
  const anchored = (x) => (x > width - 80 ? { x: width, "text-anchor": "end" } : { x });
  const found = ticks(chart, layout, width);
  let lastNamed = -Infinity;
  return html`
    ${found.map(({ x, lines: [main, under] }, at) => html`
      <line class="grid" x1=${x} x2=${x} y1=${floor} y2=${floor + 5} />
      <text ...${x > width - 36 ? anchored(x) : { x }} y=${floor + 18}>${main}</text>
      ${under !== found[at - 1]?.lines[1] && html`<text ...${anchored(x)} y=${floor + 33}>${under}</text>`}`)}
    ${chart.bars.map((bar, at) => {
      const x = layout.lefts[at];
      const isNamed = bar.new_model && x - lastNamed > TICK_SPACE;
      if (isNamed) lastNamed = x;
      return html`
        ${bar.after_break && html`<path class="break" d="M${x - BREAK_WIDTH / 2 - 6} ${floor + 6}l5 -12m2 12l5 -12" />`}
        ${bar.new_model && html`<line class="model" x1=${x} x2=${x} y1=${TOP - 4} y2=${floor} />`}
        ${isNamed && html`<text ...${anchored(x)} y="10">new model</text>`}`;
    })}`;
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
