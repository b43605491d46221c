"""The rules of an app's filtered stream at X. Filtering at X's end keeps unwanted posts off the bill."""

import logging
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from moodwire.errors import SourceError, UsageError
from moodwire.producer.feeds.feed import Topics
from moodwire.producer.feeds.http import Service
from moodwire.producer.options import SourceOptions

log = logging.getLogger("moodwire")

TAG = "moodwire:"
LANGUAGES = {"zh": ("zh-CN", "zh-TW"), "zh-cn": ("zh-CN",), "zh-tw": ("zh-TW",), "he": ("iw",), "id": ("in",)}
"""Where X's code for a language is not the usual one."""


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
        present = self._present()
        if topics:
            self._replace(present, rules_for(topics, self._options), is_streaming=False)
        elif present:
            rules = "; ".join(rule.value for rule in present)
            log.info("With no topics, X delivers what the app's rules match: %s", rules, extra={"event": "rules"})
        else:
            raise UsageError("X delivers only what a rule matches. Give --track NAME, or run: moodwire track add NAME")

    def change(self, topics: Topics) -> None:
        self._replace(self._present(), rules_for(topics, self._options), is_streaming=True)

    def refuse_others(self) -> None:
        """For when a post has matched none of our rules."""
        _refuse_others(self._present())

    def _replace(self, present: list[Rule], wanted: dict[str, str], is_streaming: bool) -> None:
        """While posts flow, new rules come before old ones go, so there is no gap. X refuses a value twice, though."""
        if wanted:
            _refuse_others(present)
        stale = [rule for rule in present if rule.is_ours and wanted.get(rule.value) != rule.tag]
        later = [rule for rule in stale if is_streaming and rule.value not in wanted]
        kept = {rule.value for rule in present if rule not in stale}
        self._delete([rule for rule in stale if rule not in later])
        missing = [{"value": value, "tag": tag} for value, tag in wanted.items() if value not in kept]
        if missing and (errors := self._service.json(self._url, _Answer, {"add": missing}).errors):
            raise SourceError(f"X refused a rule: {self._service.redacted(errors)}. Change the topic or --exclude.")
        self._delete(later)

    def _present(self) -> list[Rule]:
        return self._service.json(self._url, _Answer).data or []

    def _delete(self, rules: list[Rule]) -> None:
        if rules:
            self._service.json(self._url, _Answer, {"delete": {"ids": [rule.id for rule in rules]}})


def _refuse_others(rules: list[Rule]) -> None:
    if others := [f"{rule.value!r} (id {rule.id})" for rule in rules if not rule.is_ours]:
        raise SourceError(
            f"The app has other stream rules, whose posts X would deliver and bill too: {', '.join(others)}. "
            "Delete them at X, or use the token of another app."
        )


def topics_of(matched: Iterable[Rule]) -> str:
    """X also matches a post by what it quotes or links to, so its word counts and the text is not searched again."""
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
    """Quotes keep a term from being read as an operator. A hashtag, handle or cashtag is one, and stays bare."""
    is_tag = term[0] in "#@$" and term[1:].replace("_", "").isalnum()
    return term if is_tag else '"' + term.replace("\\", " ").replace('"', '\\"') + '"'
