// The parts of the page that are text: alerts, posts, drivers and the pipeline's health.
import { clock, duration, element, fill, mark, megabytes, number, percent, row } from "./dom.js";

const TITLES = { mood: "The mood has turned", viral: "A post is going viral", stall: "Stalled" };

export function drawAlerts({ alerts, cleared, status }) {
  const stalled = alerts.some((alert) => alert.kind === "stall");
  const problems = status.problems.map(({ message }) => message).filter(() => !stalled);
  fill("alerts", [alerts, problems], () => [
    ...alerts.map((alert) => element("div", "notice",
      element("b", "", `⚠ ${TITLES[alert.kind]}, ${clock(alert.raised)}. `), alert.message,
      alert.examples.length > 0 && element("ul", "", ...alert.examples.map((text) => element("li", "text", text))))),
    ...problems.map((message) => element("div", "notice", message)),
  ]);
  fill("cleared", cleared, () => cleared.map(({ at, alert }) => element("p", "quiet", `Cleared at ${clock(at)}: ${alert.message}`)));
}

function link(url) {
  if (!/^https?:\/\//i.test(url)) return null;
  return Object.assign(element("a", "", "open"), { href: url, target: "_blank", rel: "noopener noreferrer" });
}

export function post(found) {
  const sureness = found.reason ? `(${found.reason.replace("_", " ")})` : percent(found.confidence);
  return element("li", "", element("div", "text", found.text), element("div", "about quiet",
    element("b", "", mark(found.label), `${found.label} ${sureness}`),
    ...found.words.map((word) => element("span", "word", word)),
    ...[found.topics.join(", "), found.author].filter(Boolean).map((part) => element("bdi", "", `· ${part}`)),
    link(found.url)));
}

export function drawPosts(posts) {
  fill("posts", posts, () => (posts.length ? posts.map(post) : [element("li", "quiet", "No recent post matches.")]));
}

function driverTable(side, terms) {
  const most = Math.max(...terms.map((term) => term.now));
  const line = ({ term, now, before }) => {
    const bar = element("div", "bar");
    Object.assign(bar.style, { width: percent(now / most), background: `var(--${side})` });
    const trend = before !== null && now > 2 * before ? " ↑" : "";
    return row("td", term + trend, bar, percent(now), before === null ? "–" : percent(before));
  };
  const body = terms.length ? terms.map(line) : [row("th", "Too few posts to tell.")];
  return element("table", "", row("th", element("b", "", mark(side), side), "", "now", "before"), ...body);
}

export function drawDrivers(drivers) {
  fill("drivers", drivers, () => Object.entries(drivers).map(([side, terms]) => driverTable(side, terms)));
}

export function drawHealth({ status, totals }) {
  const { memory, workers } = status;
  const facts = {
    "Labelled in all": number(Object.values(totals[""] ?? {}).reduce((total, count) => total + count, 0)),
    "Rate": `${number(status.rate)} a second`,
    "Backlog": status.backlog ? `${number(status.backlog)}, for ${duration(status.backlog_seconds)}` : "none",
    "Latency": status.processed ? duration(status.latency_seconds) : "–",
    "Dead letters": number(status.dead),
    "Redis memory": megabytes(memory.used) + (memory.max ? ` of ${megabytes(memory.max)}` : ""),
    "Live model": status.live_model ?? "the shipped one",
  };
  fill("health", facts, () => Object.entries(facts).map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))));
  const lines = workers.map((worker) => [worker.name, worker.model, number(worker.processed), number(worker.rate)]);
  fill("workers", lines, () => lines.length
    ? [row("th", "Worker", "Model", "Posts", "A second"), ...lines.map((line) => row("td", ...line))]
    : [row("th", "No worker is running. Start one: moodwire worker")]);
}
