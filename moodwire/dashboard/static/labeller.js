// Going through a random sample of the selection by keyboard. The model's label is not shown, as it would sway the answer.
import { counted } from "./format.js";
import { commandFor, Component, html, Mark, Progress } from "./parts.js";
import { Origin } from "./posts.js";
import { ask, saveLabel, unsavedLabels } from "./server.js";

const RETRY_MS = 2000;

export class Labeller extends Component {
  state = { posts: [], at: 0, given: {}, progress: 0 };

  componentDidMount() {
    addEventListener("labels", this.onLabels);
  }

  componentWillUnmount() {
    removeEventListener("labels", this.onLabels);
  }

  open = () => {
    this.props.onOpen();
    this.dialog.showModal();
    this.setState({ posts: [], at: 0, given: {}, progress: 0, isOpen: true, error: null }, () => this.drawMore());
  };

  onClose = () => {
    this.setState({ isOpen: false });
    this.props.onClose();
  };

  async drawMore() {
    this.setState({ progress: 0 });
    try {
      let drawn;
      do {
        drawn = await ask("sample", { label: "", theme: "" });
        if (drawn.progress < 1) this.setState({ progress: drawn.progress });
      } while (drawn.progress < 1 && this.dialog.open);
      this.setState(({ posts }) => {
        const fresh = drawn.posts.filter((post) => !posts.some((seen) => seen.key === post.key));
        return { posts: [...posts, ...fresh.map((post) => ({ ...post, draw: drawn.draw }))], progress: 1, error: null };
      });
    } catch (error) {
      this.setState({ error });
      setTimeout(() => this.dialog?.open && this.drawMore(), RETRY_MS);
    }
  }

  move(by) {
    const { posts, at } = this.state;
    const next = Math.min(Math.max(at + by, 0), posts.length);
    this.setState({ at: next });
    if (next === posts.length && next !== at) this.drawMore();
  }

  // It moves on at once, so that quick typing is not held up. Only the post that is on the screen can get a label.
  give(label) {
    const post = this.shown;
    if (!post) return;
    this.shown = null;
    saveLabel({ post: post.ref, label, draw: post.draw });
    this.setState(({ given }) => ({ given: { ...given, [post.ref]: label } }));
    this.move(1);
  }

  onLabels = ({ detail: { post, error, isSettled } }) => this.setState(({ given: { ...given }, error: earlier }) => {
    if (error && isSettled) delete given[post];
    return { given, error: post ? error : earlier };
  });

  onKeyDown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const label = /^[1-9]$/.test(event.key) && this.props.classes[event.key - 1];
    if (label) this.give(label);
    else if (event.key === "ArrowRight") this.move(1);
    else if (event.key === "ArrowLeft") this.move(-1);
  };

  render({ classes }, { posts, at, given, progress, isOpen, error }) {
    const post = (this.shown = posts[at]);
    const waiting = unsavedLabels();
    return html`
      <button id="label-sample" class="plain" onClick=${this.open}>Label a random sample</button>
      <dialog id="labeller" class="card" aria-labelledby="labeller-title" ref=${(node) => { this.dialog = node; }}
        onClose=${this.onClose} onKeyDown=${this.onKeyDown}>
        <div class="heading">
          <h2 id="labeller-title" tabindex="-1" autofocus>Label a random sample</h2>
          <button class="push" onClick=${() => this.dialog.close()}>Done</button>
        </div>
        <div class="sampled" aria-live="polite" tabindex="0" role="region" aria-label="The post">
          ${isOpen && post && html`<p class="text">${post.text}</p><${Origin} post=${post} />`}
          ${!post && progress < 1 && html`<${Progress} share=${progress}>Drawing:<//>`}
          ${!post && progress === 1 && html`<p>No post of this selection is left to label.</p>`}
        </div>
        <p class="error" role="alert">${error?.message}</p>
        <div class="choices">
          ${classes.map((label, index) => html`
            <button aria-pressed=${given[post?.ref] === label} onClick=${({ detail: clicks }) => clicks < 2 && this.give(label)}>
              <${Mark} label=${label} />${label}${index < 9 && html`<kbd>${index + 1}</kbd>`}
            </button>`)}
        </div>
        <div class="row">
          <button class="plain" onClick=${() => this.move(-1)}><kbd>←</kbd> Back</button>
          <span id="given" class="quiet">
            ${counted(Math.max(Object.keys(given).length - waiting, 0), "label")} saved${waiting > 0 && error && `, and ${waiting} will be saved when that works again`}
          </span>
          <button class="plain" onClick=${() => this.move(1)}>Skip <kbd>→</kbd></button>
        </div>
        <p class="quiet">Skip only what you cannot read: leaving out hard posts skews the audit. About 200 labels give a share
          to within five points. <code>${commandFor("moodwire train --stream --from default --publish")}</code> learns from them too.</p>
      </dialog>`;
  }
}
