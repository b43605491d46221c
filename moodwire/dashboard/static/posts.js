// The posts of the selection, page by page, and a box to try a text in. The list holds still while someone reads it.
import { counted, isoTime, number, percent, postTime } from "./format.js";
import { Card, Component, focusCard, html, Mark, Progress, tone } from "./parts.js";
import { choose, selection } from "./selection.js";
import { ask, Poller, saveLabel, urlOf } from "./server.js";

const PAGE = 10;
const REFRESH_SECONDS = 3;
const TYPING_MS = 150;

export class Posts extends Component {
  // `trail` has the cursor of each page up to the one shown. Asking for that page again drops any post that was erased.
  state = { page: null, trail: [""], given: {} };
  poller = new Poller((isCurrent) => this.load(isCurrent).catch(() => REFRESH_SECONDS)); // the top of the page says what is wrong

  componentDidMount() {
    addEventListener("labels", this.onLabels);
    this.turnTo([""]);
  }

  componentDidUpdate(before) {
    if (before.query !== this.props.query || before.topics !== this.props.topics) this.turnTo([""]);
  }

  componentWillUnmount() {
    removeEventListener("labels", this.onLabels);
    this.poller.stop();
  }

  turnTo(trail) {
    this.trail = trail;
    this.poller.restart();
  }

  async load(isCurrent) {
    const pageAt = (cursor) => ask("posts", { cursor, count: PAGE });
    let page = await pageAt(this.trail.at(-1));
    if (page.newer && !this.isBeingRead()) {
      const fresh = await pageAt("");
      if (!this.isBeingRead()) page = fresh;
    }
    if (!isCurrent()) return 0;
    if (page.progress === 1) this.trail = [...this.trail.slice(0, -1), page.cursor];
    this.setState({ page, trail: this.trail });
    return page.progress < 1 ? 0 : REFRESH_SECONDS;
  }

  // A touch screen has no pointer to show that, so there the list moves only when asked to.
  isBeingRead() {
    const list = document.getElementById("posts");
    const isInUse = list.matches(":hover, :focus-within") || list.contains(getSelection().anchorNode) && !getSelection().isCollapsed;
    return this.state.page?.posts.length > 0 && (isInUse || this.trail.length > 1 || matchMedia("(pointer: coarse)").matches);
  }

  correct = (post) => (label) => {
    saveLabel({ post: post.ref, label });
    this.setState(({ given }) => ({ given: { ...given, [post.ref]: label } }));
  };

  onLabels = ({ detail: { post, error, isSettled } }) => this.setState(({ given: { ...given }, error: earlier }) => {
    if (error && isSettled) delete given[post];
    return { given, error: post in this.state.given ? error : earlier };
  });

  render({ view, classes }, { page, trail, given, error }) {
    const go = (to) => () => {
      this.turnTo(to);
      focusCard("posts");
      document.getElementById("posts-title").scrollIntoView({ block: "nearest" });
    };
    const { sort, q } = selection();
    const order = (value, name) => html`<button aria-pressed=${sort === value} onClick=${() => choose({ sort: value })}>${name}</button>`;
    const gone = view.findings?.not_retained ?? 0;
    const aside = html`
      ${page?.progress === 1 && html`<span id="total" class="quiet">${counted(page.total, "post")}</span>`}
      ${page?.newer > 0 && html`<button id="newer" class="chip" onClick=${go([""])}>${number(page.newer)} new</button>`}
      <div class="segments small push" role="group" aria-label="Order">${order("", "Latest")}${order("pressing", "Most pressing")}</div>
      <span class="downloads quiet">Download <a href=${urlOf("posts.csv")} download>CSV</a> <a href=${urlOf("report.html")} download>Report</a></span>`;
    return html`
      <${Card} id="posts" title="Posts" aside=${aside}>
        ${gone > 0 && html`
          <p id="gone" class="note">${counted(gone, "post")} of this span ${gone === 1 ? "is" : "are"} no longer retained, and so
            missing from this list, the themes and the downloads. ${q ? "The search leaves them out too." : "The figures still count them."}</p>`}
        ${page?.is_cut && html`<p class="note">This list is drawn from the latest 200,000 posts. The downloads are drawn from all.</p>`}
        <p class="error" role="alert">${error?.message}</p>
        <ul>${page?.posts.map((post) => html`
          <${Post} key=${post.key} post=${post.ref in given ? { ...post, corrected: given[post.ref] } : post} classes=${classes} correct=${this.correct(post)} />`)}
        </ul>
        ${page?.progress !== 1 && html`<${Progress} share=${page?.progress ?? 0}>Searching:<//>`}
        ${page?.progress === 1 && !page.posts.length && html`<p class="quiet">${trail.length > 1 ? "There are no more." : "No retained post matches."}</p>`}
        ${page?.progress === 1 && (page.older !== null || trail.length > 1) && html`
          <div class="row pager">
            <button disabled=${trail.length === 1} onClick=${go(trail.slice(0, -1))}>${sort ? "Back" : "Newer"}</button>
            <span class="quiet">Page ${trail.length} of ${number(Math.max(Math.ceil(page.total / PAGE), trail.length))}</span>
            <button disabled=${page.older === null} onClick=${go([...trail, page.older])}>${sort ? "More" : "Older"}</button>
          </div>`}
      <//>`;
  }
}

function Highlighted({ text, found }) {
  if (!found.length) return text;
  const escaped = found.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).sort((one, other) => other.length - one.length);
  return text.split(new RegExp(`(${escaped.join("|")})`)).map((part, at) => (at % 2 ? html`<mark>${part}</mark>` : part));
}

function Post({ post, classes, correct }) {
  const sureness = post.reason ? `(${post.reason.replace("_", " ")})` : percent(post.confidence);
  return html`
    <li class="post">
      <p class="text"><${Highlighted} text=${post.text} found=${post.found} /></p>
      <div class="about quiet">
        <span class="verdict"><${Mark} label=${post.label} />${post.label} ${sureness}</span>
        ${Object.entries(post.toward).map(([topic, label]) => html`
          <span class="verdict"><${Mark} label=${label} />${label} on <bdi>${topic}</bdi></span>`)}
        ${post.label !== "neutral" && post.words.map((word) => html`<span class="word">${word}</span>`)}
      </div>
      <${Origin} post=${post} />
      ${correct && html`<${Correction} ...${{ post, classes, correct }} />`}
    </li>`;
}

export function Origin({ post: { time, author, topics, url, is_repost } }) {
  return html`
    <div class="origin quiet">
      ${time !== null && html`<time datetime=${isoTime(time)}>${postTime(time)}</time>`}
      ${author && html`<bdi class="author">${author}</bdi>`}
      ${is_repost && html`<span>repost</span>`}
      ${topics.length > 0 && html`<bdi>${topics.join(", ")}</bdi>`}
      ${/^https?:\/\//i.test(url) && html`<a href=${url} target="_blank" rel="noopener noreferrer">Open</a>`}
    </div>`;
}

const Correction = ({ post, classes, correct }) => html`
  <div class="correction" role="group" aria-label="Your label">
    ${post.corrected && html`<span class="quiet">you: ${post.corrected}</span>`}
    ${classes.map((label) => html`
      <button class=${tone(label)} aria-pressed=${post.corrected === label} aria-label="Label it ${label}" title="Label it ${label}"
        onClick=${() => correct(post.corrected === label ? null : label)}>
        <${Mark} label=${label} />${tone(label) !== label && label}
      </button>`)}
  </div>`;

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
