// Sentiment over time: stacked volume for all posts, and each topic's shares side by side.
import { byId, colour, duration, element, fill, mark, number, percent, themed } from "./dom.js";

const SMOOTHED_POSTS = 60;
const plots = new Map();
const sum = (values) => values.reduce((total, value) => total + value, 0);

function figures(totals, labels) {
  const all = sum(Object.values(totals));
  const figure = (...parts) => element("span", "", ...parts);
  const share = (label) => figure(mark(label), element("b", "", percent((totals[label] ?? 0) / (all || 1))), ` ${label}`);
  return element("div", "figures", figure(element("b", "", number(all)), " posts"), ...labels.map(share));
}

// Draws into a box, making the plot anew only if its series or the theme have changed.
function plot(box, height, series, data, axis, describe) {
  const key = JSON.stringify([series.map((one) => one.label), themed("ink")]);
  let kept = plots.get(box);
  if (kept?.key !== key) {
    kept?.chart.destroy();
    const tip = element("div", "tip quiet");
    const look = { stroke: themed("quiet"), grid: { stroke: themed("rule"), width: 1 }, ticks: { show: false } };
    const showTip = ({ cursor }) => { tip.textContent = cursor.idx == null ? "" : plots.get(box).describe(cursor.idx); };
    const settings = {
      width: box.clientWidth, height, legend: { show: false }, cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { y: { range: (_, __, most) => [0, axis.top(most)] } }, series: [{}, ...series], hooks: { setCursor: [showTip] },
      axes: [{ ...look, grid: { show: false }, space: 80, size: 44 }, { ...look, size: 48, values: (_, ticks) => ticks.map(axis.show) }],
    };
    box.replaceChildren();
    plots.set(box, kept = { key, describe });
    kept.chart = new uPlot(settings, data, box);
    box.append(tip);
  }
  kept.describe = describe;
  kept.chart.setData(data);
  if (kept.chart.width !== box.clientWidth) kept.chart.setSize({ width: box.clientWidth, height });
}

const when = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

function volume({ times, labels, step }, topic) {
  const bars = uPlot.paths.bars({ size: [0.85, 60] });
  const stacked = labels.map((_, top) => times.map((_, at) => sum(labels.slice(0, top + 1).map((label) => topic.series[label][at]))));
  const series = labels.map((label) => ({ label, fill: colour(label), width: 0, paths: bars, points: { show: false } }));
  const padded = (values, first, last) => [first, ...values, last];
  const data = [padded(times, times[0] - step, times.at(-1) + step), ...stacked.reverse().map((values) => padded(values, null, null))];
  const describe = (at) => times[at - 1] === undefined ? ""
    : `${when(times[at - 1])}: ${labels.map((label) => `${number(topic.series[label][at - 1])} ${label}`).join(", ")}`;
  plot(byId("volume"), 210, series.reverse(), data, { top: (most) => 1.05 * most || 1, show: compact }, describe);
}

// A point with few posts borrows from those before it, or the line would show only noise.
function smoothedShare(counts, totals, at) {
  let [part, whole] = [0, 0];
  for (let back = at; back >= Math.max(at - 8, 0) && whole < SMOOTHED_POSTS; back--) [part, whole] = [part + counts[back], whole + totals[back]];
  return whole ? part / whole : null;
}

function shares(box, { times, labels }, topic, lines) {
  const totals = times.map((_, at) => sum(labels.map((label) => topic.series[label][at])));
  const data = lines.map((label) => times.map((_, at) => smoothedShare(topic.series[label], totals, at)));
  const series = lines.map((label) => ({ label, stroke: colour(label), width: 2, dash: label === "negative" ? [] : [5, 3] }));
  const describe = (at) => lines.map((label, line) => `${percent(data[line][at] ?? 0)} ${label}`).join(", ");
  plot(box, 170, series, [times, ...data], { top: () => 1, show: percent }, describe);
}

export function drawCharts(chart) {
  const all = chart.topics.find((topic) => topic.name === "") ?? { totals: {}, series: {} };
  const topics = chart.topics.filter((topic) => topic !== all);
  const sides = chart.labels.filter((label) => ["negative", "positive"].includes(label));
  const lines = sides.length ? sides : chart.labels.slice(0, 4);
  byId("step").textContent = chart.labels.length ? `posts every ${duration(chart.step)}` : "no posts in this range";
  byId("summary").replaceChildren(figures(all.totals, chart.labels));
  volume(chart, all);
  fill("topics", topics.map((topic) => topic.name), (names) =>
    names.map((name) => element("div", "card", element("h3", "", name), element("div"), element("div", "chart"))));
  topics.forEach((topic, at) => {
    const [, summary, box] = byId("topics").children[at].children;
    summary.replaceChildren(figures(topic.totals, lines));
    shares(box, chart, topic, lines);
  });
  for (const [box, { chart }] of plots) {
    if (!box.isConnected) plots.delete(box) && chart.destroy();
  }
  byId("more-topics").textContent = chart.more_topics ? `${chart.more_topics} quieter topics are not drawn.` : "";
}
