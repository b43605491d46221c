// Draws the chart's stacked bars and its axes, as SVG.
import { compact, percent, sum, tickName } from "./format.js";
import { html, tone } from "./parts.js";

export const HEIGHT = 236, TOP = 18, BOTTOM = 40;
const LEFT = 40, WIDEST_BAR = 56, BREAK_WIDTH = 28, TICK_SPACE = 84;

// Where each bar starts. A long stretch with no posts is drawn as a break.
export function layOut(bars, width) {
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

const labelled = (bar) => sum(Object.values(bar.counts)) - (bar.counts.unknown ?? 0);

export function Bars({ chart, labels, layout: { each, lefts }, marked, width, asShares }) {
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

export function Axis({ chart, layout, width }) {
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
