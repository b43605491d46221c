"""A report's figures in words, the same in the terminal, on the page and on the dashboard."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import PurePath
from statistics import median

from moodwire.analysis.figures import MISSING, OTHER, Change, Comparison, Estimate, Slice, Span, Theme
from moodwire.analysis.periods import DAY, MONTH, WEEK
from moodwire.models.scoring.intervals import Interval
from moodwire.reports.figures import Report, Standout, Timeline
from moodwire.times import parse_zone

LABELS_TOLD, THEMES_TOLD, CAUSES_TOLD, CHANGES_LISTED = 3, 3, 2, 4
FEWEST_RANKED, FEWEST_IN_PERIOD = 20, 10
NOTABLE_DIFFERENCE, NOTABLE_UNKNOWN, NOTABLE_THEMES = 0.02, 0.2, 0.25
NOTABLE_CAUSE = 0.2
"""A group or theme is named as a cause of a change if it made this much of it."""
MOODS = ("negative", "neutral", "positive")
NO_DATES = "The posts have no dates, so there is no timeline."
ISOLATES = "\u2068\u2069"
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\u200f\u202b\u202e\u2067\ufb1d-\ufdff\ufe70-\ufefc]")


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def percent(share: float) -> str:
    """Writes a share in whole points. One that is not quite none or all never looks like it."""
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def signed(change: float) -> str:
    return f"{whole:+}".replace("-", "−") if (whole := round(100 * change)) else "0"


def points(change: float) -> str:
    return f"{signed(change)} point" + "s" * (abs(round(100 * change)) != 1)


def interval(bounds: Estimate | Interval) -> str:
    low, high = percent(bounds.low), percent(bounds.high)
    return "within a point" if low == high else f"{low} to {high}"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.share)} ({interval(estimate)})"


def show_change(one: Change) -> str:
    """Writes the difference of the two shares as they are shown, so that a reader's subtraction agrees."""
    return f"{points(round(one.after, 2) - round(one.before, 2))} ({signed(one.low)} to {signed(one.high)})"


def joined(parts: Sequence[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)


def isolated(name: str) -> str:
    """Keeps a name that is written from right to left from reordering the figures beside it."""
    return name.join(ISOLATES) if _RIGHT_TO_LEFT.search(name) else name


def readable(text: str) -> str:
    """Decodes the HTML entities that some platforms leave in a post's text."""
    return re.sub(r"&(?:amp;)*#?\w{2,8};", lambda entity: html.unescape(html.unescape(entity[0])), text)


def data_name(sources: Sequence[str], pipeline: str) -> str:
    """Names the data by its files' names alone, since a report gets sent on and a path says too much."""
    names = ["standard input" if source == "-" else PurePath(source).name or source for source in sources]
    if len(names) > 3:
        names[2:] = [f"{len(names) - 2} more"]
    return joined(names) or f"pipeline {pipeline}"


def window_name(since: object, until: object) -> str | None:
    return " ".join(f"{word} {end}" for word, end in (("since", since), ("until", until)) if end) or None


def show_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def show_moment(seconds: float, zone: tzinfo) -> str:
    local = datetime.fromtimestamp(seconds, zone)
    return f"{show_day(local)}, {local:%H:%M}".removesuffix(", 00:00")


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


def show_side(span: Span, zone: tzinfo = UTC) -> str:
    """Writes one span of a comparison. If it is of whole days, it is given by its first and its last."""
    since, until = (datetime.fromisoformat(end).astimezone(zone) for end in (span.since, span.until))
    if since.time() == until.time() == time():
        first, last = show_day(since), show_day(until - timedelta(days=1))
        return last if first == last else f"{first.removesuffix(last[-9:]).removesuffix(last[-5:])} to {last}"
    return f"{show_moment(since.timestamp(), zone)} to {show_moment(until.timestamp(), zone)}"


def show_standout(standout: Standout) -> str:
    if standout.label is None:
        return f"{counted(standout.value, 'post')}, against a usual {standout.usual:,.0f}"
    return f"{percent(standout.value)} {_label(standout.label)}, against a usual {percent(standout.usual)}"


def other_words(theme: Theme) -> list[str]:
    """Gives a theme's next two terms that are no form of a word in its name, for when that name is a single word."""
    starts = {term[:3]: term for term in reversed(theme.terms)}
    others = (term for term in theme.terms if starts[term[:3]] == term and term[:3] not in theme.phrase)
    return [] if " " in theme.phrase else list(others)[:2]


def theme_name(theme: Theme) -> str:
    return ", ".join([theme.phrase, *other_words(theme)])


def title(report: Report) -> str:
    return report.about.title or f"{'Sentiment' if report.focus in MOODS else 'Labels'} in {report.about.data}"


def summary(report: Report) -> list[str]:
    """Writes the few sentences that open a report."""
    overall, focus, timeline = report.overall, report.focus, report.timeline
    if not overall.labelled:
        if report.empty == overall.posts:
            return [f"There is no text in the {counted(overall.posts, 'post')}."]
        return [f"The model could label none of the {counted(overall.posts, 'post')}."]
    sentences = [*_on_shares(report)]
    if report.comparison:
        sentences += on_change(report.comparison, focus, report.by or "topic", parse_zone(report.about.zone))
    if themes := overall.themes.get(focus):
        posts = "The complaints" if focus == "negative" else f"The posts labelled {_label(focus)}"
        listed = joined([f"{_quoted(theme_name(theme))} ({percent(theme.share)})" for theme in themes[:THEMES_TOLD]])
        is_scattered = sum(theme.share for theme in themes[:THEMES_TOLD]) < NOTABLE_THEMES
        sentences.append(f"{posts} are {'about many things, and ' * is_scattered}most often about {listed}.")
    for kind, slices in ((report.by, report.groups), ("topic", report.topics)):
        if said := " ".join(_on_slices(kind or "", slices, focus, timeline)):
            sentences.append(said)
    if timeline and timeline.standouts:
        first = timeline.standouts[0]
        start = "Across all the posts, " if report.groups or report.topics else ""
        about = f", with more posts about {_phrases(first.themes)}" if first.themes else ""
        said = f"{start}{show_period(first.period, timeline)} stands out: {show_standout(first)}{about}."
        sentences.append(said[0].upper() + said[1:])
    return sentences


def _on_shares(report: Report) -> Iterator[str]:
    overall, focus = report.overall, report.focus
    shares = report.audit.shares if report.audit else overall.labels
    others = sorted(shares.keys() - {focus}, key=lambda label: (-shares[label].share, label))[: LABELS_TOLD - 1]
    first = f"{with_interval(shares[focus])} are {'' if focus in MOODS else 'labelled '}{_label(focus)}"
    parts = joined([first, *(f"{percent(shares[label].share)} {_label(label)}" for label in others)])
    if report.audit:
        headline = [f"Of {counted(overall.posts, 'post')}, {parts}, by an audit of {report.audit.rows:,}."]
    elif overall.unknown:
        headline = [f"Of the {counted(overall.labelled, 'post')} that the model could label, {parts}."]
    else:
        headline = [f"Of {counted(overall.posts, 'post')}, the model finds that {parts}."]
    if overall.unknown >= NOTABLE_UNKNOWN * overall.posts:
        kinds = {"unknown": overall.unknown - report.empty, "empty": report.empty}
        left = joined([f"{percent(count / overall.posts)} are {kind}" for kind, count in kinds.items() if count])
        headline.append(f"Of all {overall.posts:,} posts, {left}.")
    for name, fewer in list(_without_copies(report).items())[:1]:
        share, alone = percent(fewer.labels[focus].share), " by the model" * bool(report.audit)
        copies = percent(1 - fewer.posts / overall.posts)
        headline.append(f"{copies} of the posts are {name}, and without them {share} are {_label(focus)}{alone}.")
    yield " ".join(headline)
    if report.audit:
        own = percent(overall.labels[focus].share)
        yield f"The model alone says {own} {_label(focus)}. The figures below are its own, unless they say audited."
    if report.truth and (given := report.truth.given).posts > overall.posts / 2:
        share = percent(given.labels[focus].share)
        posts = counted(given.posts, "post")
        yield f"The true labels of {posts} say {share} {_label(focus)}. Trust those over the model's figures here."


def _without_copies(report: Report) -> dict[str, Slice]:
    """Gives the shares without reposts, and without any copies, where they differ enough to matter."""
    fewer = {"reposts": report.overall.without_reposts, "copies": report.distinct}
    return {name: one for name, one in fewer.items() if one and differs(report.overall, one, report.focus)}


def differs(whole: Slice, part: Slice | None, label: str) -> bool:
    """Tells whether a label's share in a part of some posts is worth showing beside that in all of them."""
    if not (part and part.labelled):
        return False
    return abs(part.labels[label].share - whole.labels[label].share) >= NOTABLE_DIFFERENCE


def on_change(found: Comparison, label: str, kind: str = "topic", zone: tzinfo = UTC) -> list[str]:
    """Says how a label's share changed, and which groups of this `kind`, or else topics, and which themes made it."""
    before, after = show_side(found.before, zone), show_side(found.after, zone)
    if not found.labels:
        empty = before if found.before.posts == found.before.unknown else after
        return [f"There is nothing to compare: no post from {empty} has a label."]
    own, spans = found.labels[label], f"That is {after}, against {before}."
    moved = f"from {percent(own.before)} to {percent(own.after)}"
    if own.verdict == "no clear change":
        said = [
            f"There is no clear change in the {_label(label)} share, which went {moved}: {show_change(own)}. {spans}"
        ]
    elif percent(own.before) == percent(own.after):
        said = [f"The {_label(label)} share {own.verdict} by less than a point, to {percent(own.after)}. {spans}"]
    else:
        said = [f"The {_label(label)} share {own.verdict} {moved}: {show_change(own)}. {spans}"]
    if parts := [name for name, span in (("earlier", found.before), ("later", found.after)) if span.partial]:
        said[0] += f" The posts cover only part of the {joined(parts)} span."
    groups = {name: changes[label] for name, changes in (found.groups or found.topics).items() if name != OTHER}
    causes = []
    if own.verdict != "no clear change":
        if themes := _causes({_quoted(phrase): one for phrase, one in found.themes.get(label, {}).items()}, own):
            causes.append(f"By theme, it was mainly {themes}.")
        if len(groups) > 1 and (names := _causes({isolated(name): one for name, one in groups.items()}, own)):
            causes.append(f"By {isolated(kind)}, it was mainly {names}.")
    if (within := found.within.get(label)) and abs(within.change - own.change) >= NOTABLE_DIFFERENCE:
        holds = "there is no clear change" if within.verdict == "no clear change" else f"the share {within.verdict}"
        causes.append(f"The mix of groups changed too. Within them, {holds}: {show_change(within)}.")
    return [*said, " ".join(causes)] if causes else said


def _causes(parts: Mapping[str, Change], whole: Change) -> str:
    """Lists the parts that clearly moved as the whole did, and made a good part of its change."""
    made = {name: one.contribution / whole.change for name, one in parts.items() if one.verdict == whole.verdict}
    main = sorted((name for name in made if made[name] >= NOTABLE_CAUSE), key=lambda name: -made[name])
    return joined(
        [f"{name} (from {percent(parts[name].before)} to {percent(parts[name].after)})" for name in main[:CAUSES_TOLD]]
    )


def change_rows(found: Comparison, label: str) -> Iterator[tuple[str, Change]]:
    """Gives each label's change, and then the groups, topics and themes that moved one label the most."""
    yield from ((isolated(name), one) for name, one in found.labels.items())
    parts = [{isolated(name): own[label] for name, own in kind.items()} for kind in (found.groups, found.topics)]
    for kind in (*parts, {_quoted(phrase): one for phrase, one in found.themes.get(label, {}).items()}):
        moved = sorted(kind.items(), key=lambda item: -abs(item[1].contribution))[:CHANGES_LISTED]
        yield from ((f"{isolated(label)}: {name}", one) for name, one in moved)


def _ranked(slices: Mapping[str, Slice], label: str) -> dict[str, Estimate]:
    """Gives the shares of the groups that can be compared: their audited ones, if they all have those."""
    fit = {
        name: one
        for name, one in slices.items()
        if one.labelled >= max(FEWEST_RANKED, one.unknown) and name not in (OTHER, MISSING)
    }
    are_audited = all(one.audited for one in fit.values())
    return {name: one.audited[label] if one.audited and are_audited else one.labels[label] for name, one in fit.items()}


def worst_of(slices: Mapping[str, Slice], label: str) -> str | None:
    """Names the group with the highest share of a label. One that is clearly above another is preferred."""
    if len(shares := _ranked(slices, label)) < 2:
        return None
    floor = min(one.high for one in shares.values())
    return max(shares, key=lambda name: (shares[name].low > floor, shares[name].share))


def _on_slices(kind: str, slices: Mapping[str, Slice], focus: str, timeline: Timeline | None) -> Iterator[str]:
    """Names the worst group, with its own themes and its own worst period."""
    if (name := worst_of(slices, focus)) is None:
        return
    shares, worst, is_complaint = _ranked(slices, focus), slices[name], focus == "negative"
    clearly_less = [other for other in shares if shares[other].high < shares[name].low]
    least = min(clearly_less or shares, key=lambda other: shares[other].share)
    most = "is the most negative" if is_complaint else f"has the highest share of {_label(focus)}"
    audited = " audited" if shares[name] is not worst.labels[focus] else ""
    figures = f"{with_interval(shares[name])}{audited}, against {percent(shares[least].share)} for {isolated(least)}"
    doubt = "" if clearly_less else ", though that may be chance"
    if clearly_less and (rivals := [other for other in shares if other not in (name, *clearly_less)]):
        rival = max(rivals, key=lambda other: shares[other].share)
        doubt = f", though not clearly above {isolated(rival)} at {percent(shares[rival].share)}"
    yield f"By {isolated(kind)}, {isolated(name)} {most}: {figures}{doubt}."
    if themes := worst.themes.get(focus):
        yield f"{'Its complaints' if is_complaint else 'Those posts'} are most often about {_phrases(themes)}."
    usual = median([one.labelled for one in worst.periods.values()] or [0])
    periods = {period: one for period, one in worst.periods.items() if one.labelled >= max(FEWEST_IN_PERIOD, usual / 4)}
    if timeline and len(periods) > 1:
        period = max(periods, key=lambda period: periods[period].labels[focus].share)
        unit, one = timeline.every if " " not in timeline.every else "period", periods[period]
        share = f"{percent(one.labels[focus].share)} of {counted(one.labelled, 'post')}"
        highest = "worst" if is_complaint else "highest"
        yield f"Its own {highest} {unit} was {show_period(period, timeline)}, at {share}."


def _label(label: str) -> str:
    """Writes a mood as an adjective, and quotes any other label as a name."""
    return label if label in MOODS else _quoted(label)


def _quoted(text: str) -> str:
    return f"“{isolated(text)}”"


def _phrases(themes: Sequence[Theme]) -> str:
    return joined([_quoted(theme_name(theme)) for theme in themes[:THEMES_TOLD]])


def caveat(report: Report) -> str:
    if not report.audit:
        return (
            "The 95% intervals cover chance, not the model's own error, which can be ten points or more. An audit "
            "corrects for that."
        )
    return (
        f"The model gave {percent(report.audit.accuracy)} ({interval(report.audit.accuracy_interval)}) of the audit's "
        f"{report.audit.rows:,} random posts the same label. The audited intervals (95%) cover chance and the model's "
        "error. The correction does not carry over to any figure that is not marked as audited."
    )


def share_columns(report: Report) -> dict[str, Mapping[str, Estimate]]:
    """Gives the ways in which the overall shares are known, by their headings."""
    overall, truth = report.overall, report.truth
    columns: dict[str, Mapping[str, Estimate]] = {"Audited": report.audit.shares} if report.audit else {}
    columns["Model"] = overall.labels
    columns |= {f"Without {name}": one.labels for name, one in _without_copies(report).items()}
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


def method(report: Report) -> str:
    """Says how the figures were made, in a paragraph that can stand in a paper."""
    about, overall = report.about, report.overall
    ids, span = ", ".join(about.models), show_span(report)
    model = f"the model {about.model_name} ({ids})" if about.model_name else f"the model {ids}" if ids else "a model"
    said = [
        f"{counted(overall.posts, 'post')} from {isolated(about.data)}{f', written {span},' if span else ''} were "
        f"labelled by {model}, and analysed with moodwire {about.version} on "
        f"{show_day(datetime.fromisoformat(about.made))}."
    ]
    if report.repeats:
        said.append(f"Each post counts once, which leaves out {counted(report.repeats, 'repeated row')}.")
    said.append(
        f"Shares are of the {counted(overall.labelled, 'post')} that got a label. Their 95% intervals are Wilson's, "
        "with a cluster-robust variance in which a text's reposts and copies are one cluster."
    )
    if report.audit:
        said.append(
            f"Audited shares come from prediction-powered inference on {report.audit.rows:,} random labelled posts."
        )
    if report.comparison:
        said.append("The intervals of changes are Newcombe's, with Bonferroni's correction among a label's themes.")
    sampled = "a uniform sample of " * report.are_themes_sampled
    said.append(f"Themes come from non-negative matrix factorisation of the word stems in {sampled}each label's posts.")
    if about.topics:
        topics = "; ".join(f"{isolated(name)} ({isolated(', '.join(terms))})" for name, terms in about.topics.items())
        said.append(f"Topics were matched by whole words: {topics}.")
    if about.options:
        said.append(f"Settings: {' '.join(word for pair in about.options.items() for word in _as_options(*pair))}.")
    return " ".join(said)


def _as_options(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = ",".join(f"{given}={meant}" for given, meant in value.items())
    for one in value if isinstance(value, list | tuple) else [value]:
        yield f"--{name.replace('_', '-')}" + ("" if one is True else f" {isolated(str(one))}")


def next_steps(report: Report) -> Iterator[str]:
    """Suggests what the user of the command could add. A reader of the page has no use for it."""
    if not report.audit:
        yield "To audit the shares, label a sheet from --to-label 200 --random, and give it as --audit."
    if not report.timeline:
        yield "If a column holds the posts' dates, name it with --date-column."
