// The pipeline's state: trouble, alerts, a newcomer's first steps, and the workers.
import { counted, duration, megabytes, moment, number, percent, spanName } from "./format.js";
import { Advice, Card, commandFor, html, SelectionLink } from "./parts.js";
import { NOTHING } from "./selection.js";

const PAST_ALERTS_LISTED = 6;
const TITLES = { mood: "The mood turned", viral: "A post went viral", stall: "The pipeline stalled" };

export const Notice = ({ title, kind = "trouble", children }) => html`
  <div class="notice ${kind}"><h2>${title}</h2><div>${children}</div></div>`;

// A notice of one line, which opens to show the rest.
const Folded = ({ kind, title, line, link, children }) => html`
  <div class="notice folded ${kind}">
    <details><summary><b>${title}</b> ${line}</summary><div>${children}</div></details>${link}
  </div>`;

export function Trouble({ overview: { trouble, alerts, starting } }) {
  const stall = alerts.find((alert) => alert.kind === "stall");
  return html`
    <div id="trouble" role="status">
      ${starting && html`<${Notice} kind="calm" title="Starting up">The workers are loading the model. Posts wait for them, and none is lost.<//>`}
      ${trouble.filter(({ is_urgent }) => is_urgent).map(({ cause, title, message, details, is_stall }, at) => html`
        <${details.length ? Folded : Notice} key="${cause}${at}" kind="trouble" title=${title}>
          ${stall && is_stall && `Stalled since ${moment(stall.began)}. `}<${Advice} text=${message} />
          ${details.length > 0 && html`<ul>${details.map((detail) => html`<li>${detail}</li>`)}</ul>`}
        <//>`)}
    </div>`;
}

const titleOf = ({ kind, topic }) => html`${TITLES[kind]}${topic && html`: <bdi>${topic}</bdi>`}`;

// Alerts from before the figures were kept apart have only their message.
function summary({ kind, message, began, raised, posts, share, usual, copies }) {
  if (!posts) return message;
  const figures = `${percent(share)} of ${counted(posts, "post")} were negative, up from ${percent(usual)}`;
  const rest = kind === "viral" ? `with ${number(copies)} copies of one post, ${figures}` : `${figures}, reposts aside`;
  return `${spanName({ since: began, until: 60 * Math.ceil(raised / 60) })}: ${rest}.`;
}

const postsOf = (alert) => ({ ...NOTHING, ...alert.link });

const linkOf = (alert) => html`<${SelectionLink} changes=${postsOf(alert)}>See its posts<//>`;

function lineOf({ posts, share, usual, themes }) {
  return posts > 0 && html`${percent(share)} negative, up from ${percent(usual)}${themes.length > 0 && html`, on “<bdi>${themes[0]}</bdi>”`}`;
}

export const Alerts = ({ alerts }) => html`
  <div id="alerts" role="status">${alerts.filter((alert) => alert.kind !== "stall").map((alert) => html`
    <${Folded} key="${alert.kind}:${alert.topic}" kind="alert" title=${titleOf(alert)} line=${lineOf(alert)} link=${linkOf(alert)}>
      ${summary(alert)}
      ${alert.themes.length > 0 && html`
        <div class="phrases">${alert.themes.map((phrase) => html`
          <${SelectionLink} changes=${{ ...postsOf(alert), q: phrase }}>${phrase}<//>`)}
        </div>`}
      ${alert.examples.length > 0 && html`<ul>${alert.examples.map((text) => html`<li class="text">${text}</li>`)}</ul>`}
    <//>`)}
  </div>`;

export function PastAlerts({ alerts }) {
  return alerts.length > 0 && html`
    <${Card} id="cleared" title="Past alerts">
      <ul>${alerts.slice(0, PAST_ALERTS_LISTED).map((alert) => html`
        <li key=${`${alert.kind}:${alert.topic}:${alert.raised}`}>
          <b>${titleOf(alert)}</b>
          <p class="quiet">
            ${alert.kind === "stall" && `From ${moment(alert.began)}. `}${summary(alert)} Cleared ${moment(alert.cleared)}.${" "}
            ${alert.kind !== "stall" && linkOf(alert)}
          </p>
        </li>`)}
      </ul>
    <//>`;
}

export function Welcome({ overview: { status, starting } }) {
  if (starting || status.backlog) return null;
  return html`
    <${Card} id="empty" title="No posts yet">
      <p>This page fills by itself as posts are labelled. In another terminal, push a file or a live feed:</p>
      <pre tabindex="0">${["moodwire push posts.csv", "moodwire push bluesky --track coffee"].map(commandFor).join("\n")}</pre>
      <p>Or see a demo with made-up posts: <code>moodwire up sample</code></p>
    <//>`;
}

// For whoever runs the pipeline. It stays folded until something is wrong.
export function Health({ overview: { status, trouble } }) {
  const { memory, workers } = status;
  const risks = trouble.filter(({ is_urgent }) => !is_urgent);
  const facts = {
    "Labelled in all": number(status.processed),
    "Rate": `${number(status.rate)} a second`,
    "Backlog": status.backlog ? `${number(status.backlog)}, for ${duration(status.backlog_seconds)}` : "none",
    "Latency": status.processed ? duration(status.latency_seconds) : "–",
    "Dead letters": number(status.dead),
    "Redis memory": megabytes(memory.used) + (memory.max ? ` of ${megabytes(memory.max)}` : ""),
    "Workers": number(workers.length),
    "Live model": status.live_model ?? "the shipped one",
  };
  return html`
    <details id="health" class="card" open=${trouble.some(({ is_stall }) => is_stall)}>
      <summary><b>The pipeline</b> <span class="quiet">${risks.map(({ title }) => `${title}.`).join(" ")}</span></summary>
      ${risks.map(({ message }) => html`<p class="note"><${Advice} text=${message} /></p>`)}
      <dl>${Object.entries(facts).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
      ${workers.length > 0 && html`
        <table id="workers">
          <thead><tr><th>Worker</th><th>Model</th><th>Posts</th><th>A second</th></tr></thead>
          <tbody>${workers.map(({ name, model, processed, rate }) => html`
            <tr key=${name}><td>${name}</td><td>${model}</td><td>${number(processed)}</td><td>${number(rate)}</td></tr>`)}
          </tbody>
        </table>`}
    </details>`;
}
