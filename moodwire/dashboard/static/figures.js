// The selection's counts and shares, how they have changed, and their audit.
import { counted, duration, interval, number, percent, points } from "./format.js";
import { Labeller } from "./labeller.js";
import { Change, html, Mark, SelectionLink, tone } from "./parts.js";
import { choose, NOTHING, selection, toggle } from "./selection.js";

const NOTABLE_CAUSE = 0.25, NOTABLE_DIFFERENCE = 0.02;

export function Figures({ view, classes, refresh }) {
  const { figures, findings } = view;
  const chosen = selection().label;
  const fewer = [["reposts", (own) => own.without_reposts], ["copies", (own) => findings?.distinct[own.label]]]
    .filter(([, shareOf]) => figures.shares.some((own) => Math.abs((shareOf(own) ?? own.share) - own.share) >= NOTABLE_DIFFERENCE));
  return html`
    <div id="figures" role="group" aria-label="Filter by label">
      <div class="tile total">
        <span><b id="count">${number(figures.posts)}</b> ${figures.posts === 1 ? "post" : "posts"}</span>
        ${figures.reposts > 0 && html`<small>${number(figures.reposts)} reposted</small>`}
        ${figures.unknown > 0 && html`
          <button class="plain" aria-pressed=${chosen === "unknown"} onClick=${() => toggle("label", "unknown")}>
            ${number(figures.unknown)} unknown, not in the shares
          </button>`}
      </div>
      ${figures.shares.map((share) => html`<${Tile} key=${share.label} ...${{ share, findings, chosen, fewer }} />`)}
    </div>
    <${Comparison} view=${view} />
    <${Audit} ...${{ view, classes, refresh }} />`;
}

// `fewer` has the ways of leaving out repeated texts that make a difference to the shares.
function Tile({ share: own, findings, chosen, fewer }) {
  const { label, count, share } = own;
  const [chance, audited] = [findings?.intervals[label], findings?.audited[label]];
  return html`
    <button class="tile ${tone(label)}" data-label=${label} aria-pressed=${chosen === label} onClick=${() => toggle("label", label)}>
      <span><${Mark} label=${label} /><b>${share === null ? "–" : percent(share)}</b> ${label} <${Change} change=${findings?.comparison?.labels[label]} /></span>
      <small>${counted(count, "post")}${chance && share !== null && html`<span class="interval">${interval(chance)}</span>`}</small>
      ${fewer.slice(0, 1).map(([name, shareOf]) => html`<small>${percent(shareOf(own))} without ${name}</small>`)}
      ${audited && html`<small class="audited">audited: ${percent(audited.share)} (${interval(audited)})</small>`}
    </button>`;
}

// The range against the one before it, and the topics and themes that made a clear change.
function Comparison({ view: { findings, line_label: label } }) {
  const found = findings?.comparison;
  const own = found?.labels[label];
  if (!own) return null;
  const cause = (changes) => {
    const alike = Object.entries(changes).filter(([, one]) => one.verdict === own.verdict && one.contribution / own.change >= NOTABLE_CAUSE);
    return alike.sort(([, one], [, other]) => (other.contribution - one.contribution) / own.change)[0]?.[0];
  };
  const isClear = own.verdict !== "no clear change";
  const topic = isClear && cause(Object.fromEntries(Object.entries(found.topics).map(([name, changes]) => [name, changes[label]])));
  const theme = isClear && cause(found.themes[label] ?? {});
  const length = (Date.parse(found.before.until) - Date.parse(found.before.since)) / 1000;
  const before = `the ${duration(length)} before`;
  return html`
    <p id="change">
      <b>${isClear ? `The ${label} share ${own.verdict}` : `No clear change in the ${label} share`}</b>, from ${percent(own.before)} to ${percent(own.after)}${""}
      ${topic && html`, most of all for <b><bdi>${topic}</bdi></b>`}${theme && html`, with ${own.verdict === "fell" ? "fewer" : "more"} posts on <b>“<bdi>${theme}</bdi>”</b>`}.${" "}
      <span class="quiet">The change is ${points(own.low, 1)} to ${points(own.high, 1)} points, against ${before}.${" "}
        ${(found.before.partial || found.after.partial) && `Posts cover only part of the ${found.before.partial ? "earlier" : "later"} span.`}</span>
    </p>`;
}

function Audit({ view, classes, refresh }) {
  const { findings, span, range } = view;
  // A sample stands for the posts that it was drawn from, so a span that moves with the clock is held still.
  const holdStill = () => {
    if (span.until === null && range !== "all") choose({ range, from: span.since, to: 10 * Math.ceil(Date.now() / 10000) });
  };
  return html`
    <div id="audit" class="quiet">
      <${AuditNote} findings=${findings} />${" "}
      <${Labeller} classes=${classes} onOpen=${holdStill} onClose=${refresh} />
    </div>`;
}

function AuditNote({ findings }) {
  const { random_labels: labels, labels_needed: needed, audited = {}, last_draw: draw } = findings ?? {};
  if (Object.keys(audited).length) return `The audited shares correct the model by your ${labels} random labels.`;
  const start = "The 95% intervals cover chance, not the model's mistakes.";
  if (labels) return `${start} An audit needs ${needed} random labels, and these posts have ${labels}.`;
  if (!draw) return start;
  const span = { from: draw.since || "", to: draw.until ?? Math.ceil(draw.at) };
  return html`
    ${start} Your random labels were drawn from other posts, so they cannot audit these.${" "}
    <${SelectionLink} changes=${{ ...NOTHING, ...span, topic: draw.topic, q: draw.words.join(" ") }}>Show those posts<//>`;
}
