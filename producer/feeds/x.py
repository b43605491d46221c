"""X's filtered stream, which charges for each post that it delivers."""

import logging
from collections.abc import Generator

from moodwire.errors import SourceError, UsageError
from moodwire.producer.feeds.feed import LONGEST_PAUSE, TOO_MANY_REQUESTS, DroppedError, Feed, Frame, split_url
from moodwire.producer.feeds.http import Service
from moodwire.producer.files.reading import Reading
from moodwire.producer.options import SourceOptions

log = logging.getLogger("moodwire")

SERVER, PATH = "https://api.x.com", "/2/tweets/search/stream"
FIELDS = {
    "tweet.fields": "created_at,lang,author_id,note_tweet,referenced_tweets",
    "expansions": "referenced_tweets.id",
}
TAG = "moodwire:"


class X(Feed):
    stall_seconds = 30.0
    is_metered = True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        if reading.options.limit is None:
            raise UsageError("X charges for each post that it delivers, so give --limit N, the most to receive.")
        server = split_url(reading.options.url_of("x") or SERVER, ("http", "https"))
        self._url = server._replace(path=server.path.rstrip("/") or PATH).geturl()
        self._service = Service(reading, self.stall_seconds)
        self._rules_are_set = False

    def frames(self) -> Generator[Frame, None, None]:
        if not self._rules_are_set:
            self._set_rules()
            self._rules_are_set = True
        for line in self._service.lines(self._url, **FIELDS):
            yield line if line.strip() else ""

    def pause(self, error: DroppedError, failures: int) -> float:
        """As X's documentation asks."""
        if error.status is None:
            return min(0.25 * failures, 16)
        first, longest = (60, LONGEST_PAUSE) if error.status == TOO_MANY_REQUESTS else (5, 320)
        return float(min(first * 2 ** min(max(failures - 1, 0), 20), longest))

    def _set_rules(self) -> None:
        """Makes the rules that moodwire tagged match the options. Other rules are never touched."""
        url, wanted = f"{self._url}/rules", rules_for(self.reading.options)
        present = self._service.json(url).get("data") or []
        if not wanted and not present:
            raise UsageError("X delivers only what a rule matches, and there is none. Give --track NAME.")
        if not wanted:
            rules = "; ".join(rule["value"] for rule in present)
            log.info("With no --track, X delivers what the app's rules match: %s", rules, extra={"event": "rules"})
        stale = [rule["id"] for rule in present if str(rule.get("tag")).startswith(TAG) and rule["value"] not in wanted]
        if wanted and stale:
            self._service.json(url, {"delete": {"ids": stale}})
        values = {rule["value"] for rule in present}
        missing = [{"value": value, "tag": tag} for value, tag in wanted.items() if value not in values]
        if missing and (errors := self._service.json(url, {"add": missing}).get("errors")):
            raise SourceError(f"X refused a rule: {self._service.redacted(errors)}. Change --track or --exclude.")


def rules_for(options: SourceOptions) -> dict[str, str]:
    """Each rule's tag, by its value. Filtering at X's end keeps unwanted posts off the bill."""
    languages = " OR ".join(f"lang:{code.partition('-')[0].lower()}" for code in options.lang)
    common = [f"-{_quoted(term)}" for term in options.exclude]
    if languages:
        common.append(f"({languages})")
    if options.no_reposts:
        common.append("-is:retweet")
    return {
        " ".join([f"({' OR '.join(map(_quoted, terms))})", *common]): TAG + name
        for name, terms in options.track.items()
    }


def _quoted(term: str) -> str:
    """So that a term is never read as an operator. A plain tag or handle is one, and means just that."""
    is_tag = term[0] in "#@$" and term[1:].replace("_", "").isalnum()
    return term if is_tag else '"' + term.replace("\\", " ").replace('"', '\\"') + '"'
