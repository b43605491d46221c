// What both charts share: a time axis, and selecting by a click, a drag, or the arrow keys and Enter.
import { spanName, tickName, zoneOffset } from "./format.js";
import { Component, html, Measured } from "./parts.js";
import { choose, NO_SPAN, selection } from "./selection.js";

export const HEIGHT = 216, TOP = 18, BOTTOM = 40;
export const LEFT = 40;
const BREAK_WIDTH = 28, TICK_SPACE = 84;

// Where each bar starts. A long stretch with no posts is drawn as a break.
function layOut(bars, width, widest) {
  const breaks = bars.filter((bar) => bar.after_break).length;
  const each = Math.min((width - LEFT - breaks * BREAK_WIDTH) / bars.length, widest);
  let passed = 0;
  const lefts = bars.map((bar, at) => {
    if (bar.after_break) passed++;
    return LEFT + at * each + passed * BREAK_WIDTH;
  });
  return { each, lefts };
}

// Labels the roundest times that leave room for each other, and the first bar after each break.
function ticks({ bars, step }, { each, lefts }, width) {
  const periods = [60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  const period = step < 86400 && step >= 10 && periods.find((size) => size % step === 0 && (size / step) * each >= TICK_SPACE);
  const offset = zoneOffset(bars[0].since);
  const isRound = (bar) => !period || (bar.since + offset) % period < step;
  const found = [];
  bars.forEach((bar, at) => {
    const isCrowded = () => lefts[at] - found.at(-1)?.x < TICK_SPACE - 1;
    const left = Math.min(lefts[at], width - TICK_SPACE); // a name at the right edge is moved in
    while (bar.after_break && left - found.at(-1)?.x < TICK_SPACE - 1) found.pop();
    const isFirst = bar.after_break || (at === 0 && !bars.some(isRound));
    if (isFirst || (isRound(bar) && !isCrowded() && lefts[at] < width - 30)) found.push({ x: lefts[at], lines: tickName(bar.since, step) });
  });
  return found;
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

// `draw` gives the SVG of the marks, `describe` the words for one bar, and `tip` the rows of its tooltip.
export class TimeChart extends Component {
  // The cursor and the start of a drag are kept as times, so that they stay on their bars as the chart moves on.
  state = { cursor: null, anchor: null };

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

  render() {
    return html`<${Measured} height=${HEIGHT}>${(width) => this.plot(width)}<//>`;
  }

  plot(fullWidth) {
    const { id, name, view: { chart, span }, draw, describe, tip, margin = 0, widest = Infinity } = this.props;
    const width = fullWidth - margin;
    const layout = layOut(chart.bars, width, widest);
    const at = this.indexOf(this.state.cursor);
    const { from, to } = selection();
    let marked = from || to ? span : null;
    if (this.state.anchor !== null) marked = this.dragged();
    const spoken = at < 0 ? chart.bars.length - 1 : at;
    const x = layout.lefts[at];
    return html`
      <div id=${id} class="chart" tabindex="0" role="slider" aria-label=${name} aria-describedby="chart-help"
        aria-valuemin="0" aria-valuemax=${chart.bars.length - 1} aria-valuenow=${spoken}
        aria-valuetext="${spanName(chart.bars[spoken])}: ${describe(spoken)}" onKeyDown=${this.onKeyDown}
        onBlur=${() => this.setState({ cursor: null, anchor: null })} ...${this.pointerHandlers(layout)}>
        <svg width=${fullWidth} height=${HEIGHT} aria-hidden="true">
          ${at >= 0 && html`<rect class="cursor" x=${x} y=${TOP} width=${layout.each} height=${HEIGHT - TOP - BOTTOM} />`}
          ${draw({ layout, marked, width })}
          <${Axis} ...${{ chart, layout, width }} />
        </svg>
        ${at >= 0 && html`
          <div class="tip" style=${x < width / 2 ? { left: x + layout.each + 8 } : { right: fullWidth - x + 8 }}>
            <b>${spanName(chart.bars[at])}</b>${tip(at)}
          </div>`}
      </div>`;
  }
}

// The height of a value on an axis that goes up to `most`.
export const scaleTo = (most) => (value) => HEIGHT - BOTTOM - (value / most) * (HEIGHT - BOTTOM - TOP);

export const Grid = ({ values, y, width, name }) => values.map((value) => html`
  <line class="grid" x1=${LEFT} x2=${width} y1=${y(value)} y2=${y(value)} />
  <text x=${LEFT - 8} y=${y(value) + 4} text-anchor="end">${name(value)}</text>`);
