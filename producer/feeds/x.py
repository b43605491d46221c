"""X's filtered stream, which charges for each post that it delivers, and the rules that keep others off the bill."""

import logging
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import suppress
from datetime import datetime
from http import HTTPStatus
from typing import Any

import msgspec
from msgspec import Struct

from moodwire.connection.failures import backoff
from moodwire.errors import PayloadError, SourceError, UsageError
from moodwire.producer.feeds.feed import LONGEST_PAUSE, DroppedError, Feed, Frame, Recent, Topics, split_url
from moodwire.producer.feeds.http import Service
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.wire.events import Event, post_event
from moodwire.wire.payloads import x_v2
from moodwire.wire.payloads.common import Values, parse

log = logging.getLogger("moodwire")


TAG = "moodwire:"
LANGUAGES = {"zh": ("zh-CN", "zh-TW"), "zh-cn": ("zh-CN",), "zh-tw": ("zh-TW",), "he": ("iw",), "id": ("in",)}
"""Where X's code for a language is not the usual one."""

SERVER, PATH = "https://api.x.com", "/2/tweets/search/stream"
FIELDS = {"tweet.fields": "created_at,lang,author_id,note_tweet,referenced_tweets,edit_history_tweet_ids"}
"""No expansion is asked for: it would also deliver each reply's parent and each quoted post, which may be billed."""
REMEMBERED_POSTS = 20_000
MOST_CONNECTIONS, CONNECTIONS_SECONDS = 50, 900
"""X allows so many connections in so long."""


class Rule(Struct):
    id: str | int = ""
    value: str = ""
    tag: str | None = None

    @property
    def is_ours(self) -> bool:
        return bool(self.tag and self.tag.startswith(TAG))


class _Answer(Struct):
    data: list[Rule] | None = None
    errors: list[Any] | None = None


class Rules:
    """Keeps the rules that moodwire tagged in step with the topics. Other rules are never changed."""

    def __init__(self, service: Service, url: str, options: SourceOptions) -> None:
        self._service, self._url, self._options = service, url, options

    def start(self, topics: Topics) -> None:
        if topics:
            self.change(topics, is_streaming=False)
        elif present := self.present():
            rules = "; ".join(rule.value for rule in present)
            log.info("With no topics, X delivers what the app's rules match: %s", rules, extra={"event": "rules"})
        else:
            raise UsageError("X delivers only what a rule matches. Give --track NAME, or run: moodwire track add NAME")

    def change(self, topics: Topics, is_streaming: bool = True) -> None:
        """Replaces our rules. While posts flow, new ones come first to leave no gap, unless a value would repeat."""
        present, wanted = self.present(), rules_for(topics, self._options)
        if wanted:
            refuse_others(present)
        stale = [rule for rule in present if rule.is_ours and wanted.get(rule.value) != rule.tag]
        later = [rule for rule in stale if is_streaming and rule.value not in wanted]
        kept = {rule.value for rule in present if rule not in stale}
        self._delete([rule for rule in stale if rule not in later])
        missing = [{"value": value, "tag": tag} for value, tag in wanted.items() if value not in kept]
        if missing and (errors := self._service.json(self._url, _Answer, {"add": missing}).errors):
            raise SourceError(f"X refused a rule: {self._service.redacted(errors)}. Change the topic or --exclude.")
        self._delete(later)

    def present(self) -> list[Rule]:
        return self._service.json(self._url, _Answer).data or []

    def _delete(self, rules: list[Rule]) -> None:
        if rules:
            self._service.json(self._url, _Answer, {"delete": {"ids": [rule.id for rule in rules]}})


def refuse_others(rules: list[Rule]) -> None:
    if others := [f"{rule.value!r} (id {rule.id})" for rule in rules if not rule.is_ours]:
        raise SourceError(
            f"The app has other stream rules, whose posts X would deliver and bill too: {', '.join(others)}. "
            "Delete them at X, or use the token of another app."
        )


def topics_of(matched: Iterable[Rule]) -> str:
    """Names the matched rules' topics. X also matches by what a post quotes, so its text is not searched again."""
    return ",".join(dict.fromkeys(str(rule.tag).removeprefix(TAG) for rule in matched if rule.is_ours))


def rules_for(topics: Topics, options: SourceOptions) -> dict[str, str]:
    """Each rule's tag, by its value. Topics with the same terms share a rule."""
    common = [f"-{_quoted(term)}" for term in options.exclude]
    if languages := [code for given in options.lang for code in _x_codes(given)]:
        common.append(f"({' OR '.join(f'lang:{code}' for code in dict.fromkeys(languages))})")
    if options.no_reposts:
        common.append("-is:retweet")
    names: dict[str, list[str]] = {}
    for name, terms in topics.items():
        names.setdefault(" ".join([f"({' OR '.join(map(_quoted, terms))})", *common]), []).append(name)
    return {value: TAG + ",".join(sharing) for value, sharing in names.items()}


def _x_codes(given: str) -> tuple[str, ...]:
    code = given.lower().replace("_", "-")
    primary = code.partition("-")[0]
    return LANGUAGES.get(code) or LANGUAGES.get(primary, (primary,))


def _quoted(term: str) -> str:
    """Quotes a term, so that it is not read as an operator. A hashtag, handle or cashtag is one, and stays bare."""
    is_tag = term[0] in "#@$" and term[1:].replace("_", "").isalnum()
    return term if is_tag else '"' + term.replace("\\", " ").replace('"', '\\"') + '"'


class Problem(msgspec.Struct):
    title: str = ""
    detail: str = ""
    disconnect_type: str | None = None
    connection_issue: str | None = None

    @property
    def ends_the_stream(self) -> bool:
        return bool(self.disconnect_type or self.connection_issue) or "disconnect" in self.title.lower()


class Line(Problem):
    """A post, a list of problems, or one problem by itself."""

    errors: list[Problem] = []
    data: x_v2.Post | None = None
    includes: x_v2.Includes | None = None
    matching_rules: list[Rule] = []


_LINE = msgspec.json.Decoder(Line)


class X(Feed):
    name = "x"
    stall_seconds = 30.0
    is_metered = True

    def __init__(self, options: SourceOptions, tally: Tally) -> None:
        super().__init__(options, tally)
        if options.limit is None:
            raise UsageError("X charges for each post that it delivers, so give --limit N, the most to receive.")
        server = split_url(options.url_of(self.name) or SERVER, ("http", "https"))
        self._url = server._replace(path=server.path.rstrip("/") or PATH).geturl()
        self._service = Service(self.name, options, self.stall_seconds, "is of an app that may use the filtered stream")
        self._rules = Rules(self._service, f"{self._url}/rules", options)
        self._rules_are_set = False
        self._changing_rules = threading.Lock()
        self._connected_at = deque[float](maxlen=MOST_CONNECTIONS)
        self._originals = Recent[x_v2.Post](REMEMBERED_POSTS)
        """A retweet's own text is cut short. Its original has usually matched the same rule, a little earlier."""

    def frames(self) -> Generator[Frame, None, None]:
        with self._changing_rules:
            if not self._rules_are_set:
                self._rules.start(self.topics)
                self._rules_are_set = True
        self._connected_at.append(time.monotonic())
        for line in self._service.lines(self._url, **FIELDS):
            yield Frame(line.strip())

    def read(self, frame: Frame) -> list[Event] | str:
        line = parse(frame.data, _LINE)
        if (post := line.data) is None:
            self._raise_if_ending([line, *line.errors])
            return "notice"
        if post.id is None:
            raise PayloadError("no id")
        earlier = tuple(version for version in post.versions if version != str(post.id))
        event = post_event(self._values(post, line.includes or x_v2.Includes()), _seen_at(post), replaces=earlier)
        assert event.post is not None
        if post.author_id is not None:  # a name would need an expansion, which is billed
            event.post.setdefault("author", str(post.author_id))
        if topics := topics_of(line.matching_rules):
            event.post["topics"] = topics
        elif self.topics and line.matching_rules:
            refuse_others(self._rules.present())
        return [event]

    def track(self, topics: Topics) -> None:
        with self._changing_rules:
            if self._rules_are_set:
                self._rules.change(topics)
            super().track(topics)

    def pause(self, error: DroppedError, failures: int) -> float:
        """Waits as X's documentation asks, and long enough to stay within its limit on connections."""
        is_spent = len(self._connected_at) == MOST_CONNECTIONS
        least = self._connected_at[0] + CONNECTIONS_SECONDS - time.monotonic() if is_spent else 0
        if error.status is None:
            return max(min(0.25 * failures, 16), least)
        first, longest = (60, LONGEST_PAUSE) if error.status == HTTPStatus.TOO_MANY_REQUESTS else (5, 320)
        return max(backoff(failures, first, longest, jitter=False), least)

    def _raise_if_ending(self, problems: list[Problem]) -> None:
        """Raises X's reason for closing the stream, which is waited out as an HTTP error is."""
        for problem in problems:
            if problem.ends_the_stream:
                parts = problem.title, problem.disconnect_type or problem.connection_issue, problem.detail.rstrip(".")
                status = HTTPStatus.TOO_MANY_REQUESTS if problem.connection_issue else HTTPStatus.SERVICE_UNAVAILABLE
                raise DroppedError(self._service.redacted(": ".join(filter(None, parts))), status)

    def _values(self, post: x_v2.Post, includes: x_v2.Includes) -> Values:
        for original in (*includes.tweets, *includes.posts, *([] if post.reposted else [post])):
            self._originals[str(original.id)] = original
        return x_v2.values(post, self._originals, {user.id: user.username for user in includes.users})


def _seen_at(post: x_v2.Post) -> float:
    """Gives the post's own date, which can be trusted because X sets it."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(post.created_at or "").timestamp()
    return time.time()
