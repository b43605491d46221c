"""A report's figures in words, the same in the terminal and on the page."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, tzinfo
from pathlib import PurePath

from moodwire.models.scoring.intervals import Interval
from moodwire.reports.figures import MISSING, OTHER, Estimate, Report, Slice, Standout, Theme, Timeline
from moodwire.reports.periods import DAY, MONTH, WEEK
from moodwire.times import parse_zone

LABELS_TOLD = 3
THEMES_TOLD = 3
FEWEST_RANKED = 20
NO_DATES = "The posts have no dates, so there is no timeline. If a column holds them, name it with --date-column."
CHANCE_ONLY = (
    "The 95% intervals cover chance, not the model's own error, which can be ten points or more. To correct for that, "
    "label a sheet from --to-label 200 --random, and give it as --audit."
)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def percent(share: float) -> str:
    """A share that is not quite none or all never looks like it."""
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def interval(bounds: Estimate | Interval) -> str:
    digits = _digits(bounds)
    return f"{bounds.low:.{digits}%} to {bounds.high:.{digits}%}"


def share_of(estimate: Estimate) -> str:
    """To as many digits as its interval."""
    return f"{estimate.share:.1%}" if _digits(estimate) else percent(estimate.share)


def _digits(bounds: Estimate | Interval) -> int:
    """Tenths of a point show only where whole points would hide the interval's width."""
    return 1 if bounds.high - bounds.low < 0.015 else 0


def with_interval(estimate: Estimate) -> str:
    return f"{share_of(estimate)} ({interval(estimate)})"


def joined(parts: Sequence[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)


def data_name(sources: Sequence[str], pipeline: str) -> str:
    """Only files' names, since a report gets sent on and a path says too much."""
    names = ["standard input" if source == "-" else PurePath(source).name or source for source in sources]
    if len(names) > 3:
        names[2:] = [f"{len(names) - 2} more"]
    return joined(names) or f"pipeline {pipeline}"


def window_name(since: object, until: object) -> str | None:
    return " ".join(f"{word} {time}" for word, time in (("since", since), ("until", until)) if time) or None


def show_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def show_moment(seconds: float, zone: tzinfo) -> str:
    local = datetime.fromtimestamp(seconds, zone)
    return f"{show_day(local)}, {local:%H:%M}"


def show_period(name: str, timeline: Timeline) -> str:
    start = datetime.fromisoformat(name)
    if timeline.seconds in (MONTH, 12 * MONTH):
        return f"{start:%B %Y}" if timeline.seconds == MONTH else f"{start:%Y}"
    if timeline.seconds == DAY:
        return f"{start:%A} {show_day(start)}"
    if timeline.seconds == WEEK:
        return f"the week of {show_day(start)}"
    return f"the {timeline.every} from {short_period(name)}"


def short_period(name: str) -> str:
    start = datetime.fromisoformat(name)
    return f"{show_day(start)}, {start:%H:%M:%S}".removesuffix(":00") if "T" in name else show_day(start)


def show_standout(standout: Standout) -> str:
    if standout.label is None:
        return f"{counted(standout.value, 'post')}, against a usual {standout.usual:,.0f}"
    return f"{percent(standout.value)} {standout.label}, against a usual {percent(standout.usual)}"


def summary(report: Report) -> list[str]:
    """The few sentences that open a report."""
    if not report.overall.labelled:
        return [f"The model could label none of the {counted(report.overall.posts, 'post')}. Are they in its language?"]
    sentences = [*_on_shares(report)]
    for kind, slices in ((report.by, report.groups), ("topic", report.topics)):
        sentences += _on_slices(kind or "", slices, report.focus)
    if report.timeline and report.timeline.standouts:
        first = report.timeline.standouts[0]
        period = show_period(first.period, report.timeline)
        about = f", with posts about {_phrases(first.themes)}" if first.themes else ""
        sentences.append(f"{period[0].upper()}{period[1:]} stands out: {show_standout(first)}{about}.")
    if themes := report.overall.themes.get(report.focus):
        sentences.append(f"The main themes of {report.focus} posts are {_phrases(themes)}.")
    return sentences


def _on_shares(report: Report) -> Iterator[str]:
    overall, focus = report.overall, report.focus
    shares = report.audit.shares if report.audit else overall.labels
    others = sorted(shares.keys() - {focus}, key=lambda label: (-shares[label].share, label))[: LABELS_TOLD - 1]
    parts = [f"{with_interval(shares[focus])} are {focus}", *(f"{share_of(shares[one])} {one}" for one in others)]
    if report.audit:
        yield f"Of {counted(overall.posts, 'post')}, {joined(parts)}, by an audit of {report.audit.rows:,}."
        yield f"The model alone says {percent(overall.labels[focus].share)} {focus}, and the figures below are its own."
    elif overall.unknown:
        yield f"Of the {counted(overall.labelled, 'post')} that the model could label, {joined(parts)}."
    else:
        yield f"Of {counted(overall.posts, 'post')}, the model finds that {joined(parts)}."
    if report.truth and report.truth.given.posts > overall.posts / 2:
        given = report.truth.given
        yield f"The true labels of {counted(given.posts, 'post')} say {percent(given.labels[focus].share)} {focus}."
    if (original := overall.without_reposts) and original.labelled:
        reposts = percent(1 - original.posts / overall.posts)
        yield f"Reposts make up {reposts}. Without them, {with_interval(original.labels[focus])} are {focus}."


def _on_slices(kind: str, slices: dict[str, Slice], focus: str) -> Iterator[str]:
    """Only a difference that the intervals support is told."""
    shares = {
        name: one.labels[focus]
        for name, one in slices.items()
        if one.labelled >= FEWEST_RANKED and name not in (OTHER, MISSING)
    }
    if len(shares) < 2:
        return
    most, least = max(shares, key=lambda name: shares[name].low), min(shares, key=lambda name: shares[name].high)
    if shares[most].low > shares[least].high:
        yield (
            f"By {kind}, {most} is clearly more {focus} than {least}: {with_interval(shares[most])} against "
            f"{with_interval(shares[least])}."
        )
    else:
        low, high = (percent(end(one.share for one in shares.values())) for end in (min, max))
        yield f"By {kind}, the {focus} share runs from {low} to {high}, but the intervals overlap."


def _phrases(themes: Sequence[Theme]) -> str:
    return joined([f"“{theme.phrase}”" for theme in themes[:THEMES_TOLD]])


def caveat(report: Report) -> str:
    if not report.audit:
        return CHANCE_ONLY
    low, high = report.audit.accuracy_interval
    return (
        f"The model gave {percent(report.audit.accuracy)} ({low:.0%} to {high:.0%}) of the audit's "
        f"{report.audit.rows:,} random posts the same label. The audited intervals (95%) cover chance and the model's "
        "error. The correction does not carry over to groups, topics or periods."
    )


def share_columns(report: Report) -> dict[str, Mapping[str, Estimate]]:
    """The ways in which the overall shares are known, by their headings."""
    overall, truth = report.overall, report.truth
    columns: dict[str, Mapping[str, Estimate]] = {"Audited": report.audit.shares} if report.audit else {}
    columns["Model"] = overall.labels
    if overall.without_reposts and overall.without_reposts.labelled:
        columns["Without reposts"] = overall.without_reposts.labels
    if truth and truth.given.posts == overall.posts:
        columns["True labels"] = truth.given.labels
    elif truth:
        columns[f"True labels of {truth.given.posts:,}"] = truth.given.labels
        columns["Model on those"] = truth.model.labels
    return columns


def show_span(report: Report) -> str | None:
    if report.first is None or report.last is None:
        return None
    zone = parse_zone(report.about.zone)
    return f"{show_moment(report.first, zone)} to {show_moment(report.last, zone)} ({report.about.zone})"


def provenance(report: Report) -> dict[str, str]:
    about, overall = report.about, report.overall
    posts = [f"{overall.posts:,}, each counted once"]
    if report.repeats:
        posts.append(f"{counted(report.repeats, 'repeated row')} left out")
    if report.timeline and report.timeline.undated:
        posts.append(f"{report.timeline.undated:,} with no date")
    ids = ", ".join(about.models)
    lines = {
        "Data": about.data,
        "Window": about.window,
        "Written": show_span(report),
        "Posts": "; ".join(posts),
        "Model": f"{about.model_name} ({ids})" if about.model_name else ids,
        "Made": show_day(datetime.fromisoformat(about.made)),
    }
    return {name: value for name, value in lines.items() if value}
