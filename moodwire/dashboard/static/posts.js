// The posts of the selection, page by page. The list holds still while someone reads it.
import { counted, isoTime, moment, number, percent } from "./format.js";
import { Card, Component, focusCard, html, Mark, Progress, tone } from "./parts.js";
import { selection } from "./selection.js";
import { ask, Poller, urlOf } from "./server.js";

const PAGE = 10;
const REFRESH_SECONDS = 3, CHECK_SECONDS = 10;

export class Posts extends Component {
  // `trail` has the cursor of each page up to the one shown. `newer` counts the matches since `head`, the first page's top.
  state = { posts: [], trail: [""], older: null, progress: 0, newer: 0 };
  poller = new Poller((isCurrent) => this.step(isCurrent));

  // A post that has been erased leaves the list even while that holds still.
  checker = new Poller(async () => {
    const shown = this.state.posts.map((post) => post.ref);
    const missing = shown.length ? await ask("missing", {}, { posts: shown }).catch(() => []) : [];
    if (missing.length) this.setState(({ posts }) => ({ posts: posts.filter((post) => !missing.includes(post.ref)) }));
    return CHECK_SECONDS;
  });

  componentDidMount() {
    this.turnTo([""]);
    this.checker.restart();
  }

  componentDidUpdate(before) {
    if (before.query !== this.props.query) this.turnTo([""]);
  }

  componentWillUnmount() {
    this.poller.stop();
    this.checker.stop();
  }

  turnTo(trail) {
    this.loading = { trail, posts: [], cursor: trail.at(-1) };
    this.poller.restart();
  }

  async step(isCurrent) {
    try {
      await (this.loading ? this.load(isCurrent) : this.countNewer(isCurrent));
      return this.loading ? 0 : REFRESH_SECONDS;
    } catch {
      return REFRESH_SECONDS; // the top of the page says what is wrong
    }
  }

  // The server searches for a moment at a time, so one page of a rare word can take several requests.
  async load(isCurrent) {
    const { trail, posts, cursor, isRefresh } = this.loading;
    const found = await ask("posts", { cursor, count: PAGE - posts.length });
    if (!isCurrent()) return;
    if (isRefresh && this.isBeingRead()) {
      this.loading = null;
      return;
    }
    const all = [...posts, ...found.posts];
    const isDone = all.length >= PAGE || found.older === null;
    this.loading = isDone ? null : { trail, posts: all, cursor: found.older };
    if (!cursor) this.head = found.head;
    this.setState({ posts: all, trail, older: found.older, progress: isDone ? 1 : found.progress, ...(!cursor && { newer: 0 }) });
  }

  async countNewer(isCurrent) {
    const found = await ask("newer", { cursor: this.head });
    if (!isCurrent()) return;
    this.head = found.head;
    const newer = this.state.newer + found.count;
    this.setState({ newer });
    if (newer && !this.isBeingRead()) this.loading = { trail: [""], posts: [], cursor: "", isRefresh: true };
  }

  // A touch screen has no pointer to show that, so there the list moves only when asked to.
  isBeingRead() {
    const { posts, trail } = this.state;
    const list = document.getElementById("posts");
    const isInUse = list.matches(":hover, :focus-within") || list.contains(getSelection().anchorNode) && !getSelection().isCollapsed;
    return posts.length > 0 && (isInUse || trail.length > 1 || matchMedia("(pointer: coarse)").matches);
  }

  correct = (post) => async (label) => {
    try {
      await ask("labels", {}, { post: post.ref, label });
      this.setState(({ posts }) => ({ error: null, posts: posts.map((one) => (one.ref === post.ref ? { ...one, corrected: label } : one)) }));
      this.props.refresh();
    } catch (error) {
      this.setState({ error });
    }
  };

  render({ view, classes }, { posts, trail, older, progress, newer, error }) {
    const go = (to) => () => {
      this.turnTo(to);
      focusCard("posts");
      document.getElementById("posts-title").scrollIntoView({ block: "nearest" });
    };
    const gone = view.findings?.not_retained ?? 0;
    const aside = html`
      ${newer > 0 && html`<button id="newer" class="chip" onClick=${go([""])}>${number(newer)} new</button>`}
      <span class="push quiet">Download <a href=${urlOf("posts.csv")} download>CSV</a> <a href=${urlOf("report.html")} download>Report</a></span>`;
    return html`
      <${Card} id="posts" title="Posts" aside=${aside}>
        <p class="hint quiet">The latest first. Use the marks on the right to correct a label.</p>
        ${gone > 0 && html`
          <p id="gone" class="note">${counted(gone, "post")} of this span ${gone === 1 ? "is" : "are"} no longer retained, and so
            missing from this list, the themes and the downloads. ${selection().q ? "The search leaves them out too." : "The figures still count them."}</p>`}
        <p class="error" role="alert">${error?.message}</p>
        <ul>${posts.map((post) => html`<${Post} key=${post.key} post=${post} classes=${classes} correct=${this.correct(post)} />`)}</ul>
        ${progress < 1 && html`<${Progress} share=${progress}>Searching:<//>`}
        ${progress === 1 && !posts.length && html`<p class="quiet">${trail.length > 1 ? "There are no more." : "No retained post matches."}</p>`}
        ${(older !== null || trail.length > 1) && progress === 1 && html`
          <div class="row pager">
            <button disabled=${trail.length === 1} onClick=${go(trail.slice(0, -1))}>Newer</button>
            <span class="quiet">Page ${trail.length}</span>
            <button disabled=${older === null} onClick=${go([...trail, older])}>Older</button>
          </div>`}
      <//>`;
  }
}

export function Post({ post, classes, correct }) {
  const sureness = post.reason ? `(${post.reason.replace("_", " ")})` : percent(post.confidence);
  return html`
    <li class="post">
      <p class="text">${post.text}</p>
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
      ${time !== null && html`<time datetime=${isoTime(time)}>${moment(time)}</time>`}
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
