// The selection's counts and shares, and what they are shares of.
import { counted, interval, number, percent } from "./format.js";
import { Labeller } from "./labeller.js";
import { html, Mark, tone } from "./parts.js";
import { choose, selection, toggle } from "./selection.js";

export function Figures({ view, classes, refresh }) {
  const { figures, findings } = view;
  const chosen = selection().label;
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
      ${figures.shares.map((share) => html`<${Tile} key=${share.label} ...${{ share, findings, chosen }} />`)}
    </div>
    <${Audit} ...${{ view, classes, refresh }} />`;
}

function Tile({ share: { label, count, share, without_reposts }, findings, chosen }) {
  const [chance, audited] = [findings?.intervals[label], findings?.audited[label]];
  return html`
    <button class="tile ${tone(label)}" data-label=${label} aria-pressed=${chosen === label} onClick=${() => toggle("label", label)}>
      <span><${Mark} label=${label} /><b>${share === null ? "–" : percent(share)}</b> ${label}</span>
      <small>${counted(count, "post")}${chance && share !== null && html`<span class="interval">${interval(chance)}</span>`}</small>
      ${without_reposts !== null && html`<small>${percent(without_reposts)} without reposts</small>`}
      ${audited && html`<small class="audited">audited: ${percent(audited.share)} (${interval(audited)})</small>`}
    </button>`;
}

function Audit({ view, classes, refresh }) {
  const { findings, span, range } = view;
  // A sample stands for the posts that it was drawn from, so a span that moves with the clock is held still.
  const holdStill = () => {
    if (span.until === null && range !== "all") choose({ range, from: span.since, to: 10 * Math.ceil(Date.now() / 10000) });
  };
  return html`
    <div id="audit" class="quiet">
      ${auditNote(findings)}${" "}
      <${Labeller} classes=${classes} onOpen=${holdStill} onClose=${refresh} />
    </div>`;
}

function auditNote(findings) {
  const labels = findings?.random_labels ?? 0;
  if (Object.keys(findings?.audited ?? {}).length) return `The audited shares correct the model by your ${labels} random labels.`;
  const start = "The 95% intervals cover chance, not the model's mistakes.";
  return labels ? `${start} An audit needs ${findings.labels_needed} random labels, and has ${labels}.` : start;
}
