// What stands at the top of the page: trouble, alerts and a newcomer's first steps.
import { counted, moment, number, percent, spanName } from "./format.js";
import { Advice, Card, html, SelectionLink } from "./parts.js";
import { NOTHING } from "./selection.js";

const TITLES = { mood: "The mood turned", viral: "A post went viral", stall: "The pipeline stalled" };

export const Notice = ({ title, kind = "trouble", children }) => html`
  <div class="notice ${kind}"><h2>${title}</h2><div>${children}</div></div>`;

export function Trouble({ overview: { trouble, alerts, starting } }) {
  const stall = alerts.find((alert) => alert.kind === "stall");
  return html`
    <div id="trouble" role="status">
      ${starting && html`<${Notice} kind="calm" title="Starting up">The workers are loading the model. Posts wait for them, and none is lost.<//>`}
      ${trouble.map(({ cause, title, message, details, is_stall, is_urgent }, at) => html`
        <${Notice} key="${cause}${at}" kind=${is_urgent ? "trouble" : "calm"} title=${title}>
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

const postsOf = (alert) => ({ ...NOTHING, ...alert.selection });

export const Alerts = ({ alerts }) => html`
  <div id="alerts" role="status">${alerts.filter((alert) => alert.kind !== "stall").map((alert) => html`
    <${Notice} key="${alert.kind}:${alert.topic}" kind="alert" title=${titleOf(alert)}>
      ${summary(alert)} <${SelectionLink} changes=${postsOf(alert)}>See its posts<//>
      ${alert.themes.length > 0 && html`
        <div class="phrases">${alert.themes.map((phrase) => html`
          <${SelectionLink} changes=${{ ...postsOf(alert), q: `"${phrase}"` }}>${phrase}<//>`)}
        </div>`}
      ${alert.examples.length > 0 && html`<ul>${alert.examples.map((text) => html`<li class="text">${text}</li>`)}</ul>`}
    <//>`)}
  </div>`;

export function PastAlerts({ alerts }) {
  return alerts.length > 0 && html`
    <${Card} id="cleared" title="Past alerts">
      <ul>${alerts.map((alert) => html`
        <li key=${`${alert.kind}:${alert.topic}:${alert.raised}`}>
          <b>${titleOf(alert)}</b>
          <p class="quiet">
            ${alert.kind === "stall" && `From ${moment(alert.began)}. `}${summary(alert)} Cleared ${moment(alert.cleared)}.${" "}
            ${alert.kind !== "stall" && html`<${SelectionLink} changes=${postsOf(alert)}>See its posts<//>`}
          </p>
        </li>`)}
      </ul>
    <//>`;
}

export function Welcome({ overview: { status, starting } }) {
  if (starting || status.backlog) return null;
  const named = status.pipeline === "main" ? "" : ` --pipeline ${status.pipeline}`;
  return html`
    <${Card} id="empty" title="No posts yet">
      <p>This page fills by itself as posts are labelled. In another terminal, push a file or a live feed:</p>
      <pre tabindex="0">${`moodwire push posts.csv${named}\nmoodwire push bluesky --track coffee${named}`}</pre>
      <p>Or see a demo with made-up posts: <code>moodwire up sample</code></p>
    <//>`;
}
