// The pipeline's health, and a box to try its model in.
import { duration, megabytes, number } from "./format.js";
import { Card, Component, html } from "./parts.js";
import { Post } from "./posts.js";
import { ask } from "./server.js";

const TYPING_MS = 150;

export function Health({ status }) {
  const { memory, workers } = status;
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
    <${Card} id="health" title="The pipeline">
      <dl>${Object.entries(facts).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
      ${workers.length > 0 && html`
        <table id="workers">
          <thead><tr><th>Worker</th><th>Model</th><th>Posts</th><th>A second</th></tr></thead>
          <tbody>${workers.map(({ name, model, processed, rate }) => html`
            <tr key=${name}><td>${name}</td><td>${model}</td><td>${number(processed)}</td><td>${number(rate)}</td></tr>`)}
          </tbody>
        </table>`}
    <//>`;
}

export class TryText extends Component {
  onInput = ({ target }) => {
    clearTimeout(this.typing);
    this.typing = setTimeout(async () => {
      const text = target.value;
      const answer = text.trim() ? await ask("try", {}, { text }).then((post) => ({ post }), (error) => ({ error })) : {};
      if (text === target.value) this.setState({ answer });
    }, TYPING_MS);
  };

  render(_, { answer }) {
    return html`
      <${Card} id="tried" title="Try a text">
        <textarea id="try" rows="2" maxlength="20000" aria-labelledby="tried-title" placeholder="The update isn't bad at all" onInput=${this.onInput}></textarea>
        <div aria-live="polite">
          ${answer?.post && html`<ul><${Post} post=${answer.post} /></ul>`}
          <p class="error">${answer?.error?.message}</p>
        </div>
      <//>`;
  }
}
