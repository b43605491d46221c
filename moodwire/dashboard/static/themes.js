// The phrases that set each label's posts apart. Choosing one searches for it.
import { percent } from "./format.js";
import { Card, Component, focusCard, html, Mark, Progress, tone } from "./parts.js";
import { choose, selection } from "./selection.js";

export class Themes extends Component {
  // Like the posts, the list holds still while it is in use, unless the selection has changed.
  shouldComponentUpdate({ isLoading }) {
    return isLoading || this.props.isLoading || !this.props.view.findings || !this.base.matches(":hover, :focus-within");
  }

  render({ view }) {
    return html`<${ThemeList} view=${view} />`;
  }
}

function ThemeList({ view: { findings, progress } }) {
  const { label: chosen, q } = selection();
  const wanted = ([label, themes]) => themes.length && (chosen ? label === chosen : label !== "neutral");
  const groups = Object.entries(findings?.themes ?? {}).filter(wanted);
  const pick = (label, phrase) => () => {
    choose({ label, q: `${q} "${phrase}"`.trim() });
    focusCard("posts");
  };
  return html`
    <${Card} id="themes" title="Themes">
      <p class="hint quiet">The phrases that set a label's posts apart. Copies count once.</p>
      ${!findings && html`<${Progress} share=${progress}>Reading the posts:<//>`}
      ${findings && !groups.length && html`<p class="quiet">No phrase stands out in this selection.</p>`}
      <div class="groups">${groups.map(([label, themes]) => {
        const most = Math.max(...themes.map((theme) => theme.share));
        return html`
          <div key=${label} class=${tone(label)}>
            <h3><${Mark} label=${label} />${label}</h3>
            <ul>${themes.map(({ phrase, share }) => html`
              <li key=${phrase}>
                <button class="theme" onClick=${pick(label, phrase)}>
                  <i style=${{ width: percent((0.8 * share) / most) }}></i><bdi>${phrase}</bdi>
                  <span class="quiet">${share < 0.005 ? "<1%" : percent(share)}</span>
                </button>
              </li>`)}
            </ul>
          </div>`;
      })}</div>
    <//>`;
}
