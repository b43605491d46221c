// The subjects that account for each label's posts. Choosing one lists its posts, and one click tracks it as a topic.
import { counted, percent, sum } from "./format.js";
import { Card, Component, focusCard, html, Mark, Progress, tone } from "./parts.js";
import { choose, selection } from "./selection.js";
import { ask } from "./server.js";

const SHOWN_AT_FIRST = 5, TOPICS_NAMED = 3;
const TREND_WIDTH = 48, TREND_HEIGHT = 16;

export class Themes extends Component {
  // The list holds still under the pointer, unless the selection has changed or a post has been erased.
  render({ view, isLoading, tracked }, { showsAll, error }) {
    const mayHold = !isLoading && !this.wasLoading && this.shown?.findings && this.shown.generation === view.generation;
    if (!(mayHold && this.base.matches(":hover, :focus-within"))) this.shown = view;
    this.wasLoading = isLoading || !view.findings;
    const { findings, progress } = this.shown;
    const { label: chosen, theme } = selection();
    const groups = Object.entries(findings?.themes ?? {}).filter(([label, themes]) => themes.length && (!chosen || label === chosen));
    const most = showsAll || chosen ? Infinity : SHOWN_AT_FIRST;
    return html`
      <${Card} id="themes" title="Themes" aside=${html`<span class="quiet">What each label's posts are about</span>`} aria-busy=${isLoading}>
        ${!findings && html`<${Progress} share=${progress}>Reading the posts:<//>`}
        ${findings && !groups.length && html`<p class="quiet">These posts are too few, or too varied, to have themes.</p>`}
        <p class="error" role="alert">${error?.message}</p>
        ${groups.map(([label, themes]) => html`
          <div key=${label} class="group ${tone(label)}">
            <h3><${Mark} label=${label} />${label}</h3>
            <ul>${themes.slice(0, most).map((own) => html`
              <${Theme} key=${own.phrase} theme=${own} label=${label} widest=${themes[0].share} isChosen=${own.phrase === theme}
                change=${findings.comparison?.themes[label]?.[own.phrase]} track=${this.track(own)}
                isTracked=${tracked.some(({ name }) => name.toLowerCase() === own.phrase)} />`)}
            </ul>
            ${themes.length <= most && html`<p class="quiet">Other posts: ${percent(1 - sum(themes.map(({ share }) => share)))}</p>`}
          </div>`)}
        ${!chosen && groups.some(([, themes]) => themes.length > SHOWN_AT_FIRST) && html`
          <button class="plain" onClick=${() => this.setState({ showsAll: !showsAll })}>${showsAll ? "Fewer themes" : "More themes"}</button>`}
      <//>`;
  }

  track = ({ phrase, terms }) => async () => {
    const error = await ask("topics", {}, { name: phrase, terms: terms.join(), is_theme: true }).then(() => null, (failure) => failure);
    this.setState({ error });
    this.props.refresh();
  };
}

function Theme({ theme: { phrase, share, posts, terms, examples, topics, trend }, label, widest, change, isChosen, isTracked, track }) {
  const pick = () => {
    choose({ label, theme: isChosen ? "" : phrase });
    if (!isChosen) focusCard("posts");
  };
  const split = Object.entries(topics).filter(([name]) => name !== selection().topic).sort(([, one], [, other]) => other - one)
    .slice(0, TOPICS_NAMED).map(([name, part], at) => html`${at ? ", " : ": "}${percent(part / posts)} on <bdi>${name}</bdi>`);
  return html`
    <li class="theme">
      <button class="pick" aria-pressed=${isChosen} onClick=${pick}>
        <i style=${{ width: percent(share / widest) }}></i><bdi>${phrase}</bdi>
        ${["rose", "fell"].includes(change?.verdict) && html`<span class="change clear" title="Against the span before">${change.verdict}</span>`}
        <${Trend} counts=${trend} /><b>${share < 0.005 ? "<1%" : percent(share)}</b>
      </button>
      <button class="plain" disabled=${isTracked} onClick=${track} title="Track as a topic: ${terms.join(", ")}">${isTracked ? "Tracked" : "Track"}</button>
      ${isChosen && html`<p class="quiet">About ${counted(posts, "post")}${split}. Its words are <bdi>${terms.join(", ")}</bdi>.</p>`}
      ${examples.slice(0, isChosen ? Infinity : 1).map((text) => html`<p class="text quiet example ${isChosen ? "" : "cut"}">${text}</p>`)}
    </li>`;
}

function Trend({ counts }) {
  const [each, most] = [TREND_WIDTH / counts.length, Math.max(...counts, 1)];
  const height = (count) => 1 + ((TREND_HEIGHT - 1) * count) / most;
  return html`
    <svg class="trend" width=${TREND_WIDTH} height=${TREND_HEIGHT} aria-hidden="true">${counts.map((count, at) => html`
      <rect x=${at * each} y=${TREND_HEIGHT - height(count)} width=${each - 1} height=${height(count)} />`)}
    </svg>`;
}
