"""X's filtered stream, which charges for each post that it delivers."""

import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from datetime import datetime
from http import HTTPStatus

import msgspec

from moodwire.connection.failures import backoff
from moodwire.errors import PayloadError, UsageError
from moodwire.producer.feeds.feed import LONGEST_PAUSE, DroppedError, Feed, Frame, Recent, Topics, split_url
from moodwire.producer.feeds.http import Service
from moodwire.producer.feeds.x_rules import Rule, Rules, topics_of
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.wire.events import Event, post_event
from moodwire.wire.payloads import x_v2
from moodwire.wire.payloads.common import Values, parse

SERVER, PATH = "https://api.x.com", "/2/tweets/search/stream"
FIELDS = {"tweet.fields": "created_at,lang,author_id,note_tweet,referenced_tweets,edit_history_tweet_ids"}
"""No expansion is asked for: it would also deliver each reply's parent and each quoted post, which may be billed."""
REMEMBERED_POSTS = 20_000
MOST_CONNECTIONS, CONNECTIONS_SECONDS = 50, 900
"""X allows so many connections in so long."""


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
            self._rules.refuse_others()
        return [event]

    def track(self, topics: Topics) -> None:
        with self._changing_rules:
            if self._rules_are_set:
                self._rules.change(topics)
            super().track(topics)

    def pause(self, error: DroppedError, failures: int) -> float:
        """As X's documentation asks, and long enough to stay within its limit on connections."""
        is_spent = len(self._connected_at) == MOST_CONNECTIONS
        least = self._connected_at[0] + CONNECTIONS_SECONDS - time.monotonic() if is_spent else 0
        if error.status is None:
            return max(min(0.25 * failures, 16), least)
        first, longest = (60, LONGEST_PAUSE) if error.status == HTTPStatus.TOO_MANY_REQUESTS else (5, 320)
        return max(backoff(failures, first, longest, jitter=False), least)

    def _raise_if_ending(self, problems: list[Problem]) -> None:
        """X says why before it closes a stream. That is waited out as an HTTP error is."""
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
    """X dates a post itself, so the date can be trusted."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(post.created_at or "").timestamp()
    return time.time()
