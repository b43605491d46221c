"""A report, laid out for a terminal."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from moodwire.cli.terminal import bar, coloured, printable, table
from moodwire.reports import wording
from moodwire.reports.figures import Estimate, Quote, Report, Slice, Theme

WIDTH = 110
NAME_WIDTH = 30
MOST_ROWS = 40
LABELS_ACROSS = 4
QUOTES = 3


def shown_report(report: Report) -> str:
    return "\n\n".join(_sections(report))


def _sections(report: Report) -> Iterator[str]:
    overall, timeline = report.overall, report.timeline
    yield "\n".join(map(_wrapped, wording.summary(report)))
    yield _overall(report)
    yield _wrapped(wording.caveat(report))
    commonest = sorted(overall.labels, key=lambda label: (label != report.focus, -overall.labels[label].count))
    labels = [label for label in overall.labels if label in commonest[:LABELS_ACROSS]]
    if report.groups:
        yield _slices(f"By {report.by}", report.groups, labels)
    if report.topics:
        yield _slices("By topic", report.topics, labels)
    if timeline:
        yield _slices(f"Every {timeline.every} ({report.about.zone})", overall.periods, labels, latest=True)
        for standout in timeline.standouts:
            head = (
                f"Stands out: {wording.show_period(standout.period, timeline)}, with {wording.show_standout(standout)}."
            )
            themes = [_themes("themes", standout.themes)] if standout.themes else []
            yield "\n".join([printable(head), *themes, *map(_quote, standout.quotes)])
    else:
        yield wording.NO_DATES
    if any(overall.themes.values()):
        yield "\n".join(["Themes", *(_themes(label, themes) for label, themes in overall.themes.items() if themes)])
    for label, quotes in report.strongest.items():
        if quotes:
            yield "\n".join([f"Most clearly {coloured(label)}", *map(_quote, quotes[:QUOTES])])
    yield _wrapped(" ".join(f"{name}: {value}." for name, value in wording.provenance(report).items()))


def _overall(report: Report) -> str:
    overall = report.overall
    columns = wording.share_columns(report)
    rows = [("", "Posts", *map(printable, columns), "")]
    for label, own in overall.labels.items():
        cells = (_estimate(shares[label]) for shares in columns.values())
        rows.append((coloured(label), f"{own.count:,}", *cells, coloured(label, bar(own.share, 20))))
    rows.append((coloured("unknown"), f"{overall.unknown:,}", *[""] * (len(columns) + 1)))
    return table(rows, "<>" + ">" * len(columns) + "<")


def _slices(title: str, slices: Mapping[str, Slice], labels: Sequence[str], latest: bool = False) -> str:
    """Of too many slices it shows the first or, with `latest`, the last."""

    def row(name: str, one: Slice) -> tuple[str, ...]:
        cells = (_estimate(one.labels[label]) if one.labelled else "-" for label in labels)
        return printable(name, NAME_WIDTH), f"{one.posts:,}", f"{one.unknown:,}", *cells

    rows = [("", "Posts", "unknown", *map(printable, labels))]
    every = list(slices.items())
    for name, one in every[-MOST_ROWS:] if latest else every[:MOST_ROWS]:
        rows.append(row(name, one))
        if one.without_reposts:
            rows.append(row("  without reposts", one.without_reposts))
    others = "earlier" if latest else "more"
    more = f"\n  and {len(slices) - MOST_ROWS:,} {others}, which --json has" if len(slices) > MOST_ROWS else ""
    return f"{printable(title)}\n{table(rows, '<>>' + '>' * len(labels))}{more}"


def _estimate(one: Estimate) -> str:
    return f"{one.share:.1%} ({100 * one.low:4.1f}–{100 * one.high:4.1f})"


def _themes(name: str, themes: Sequence[Theme]) -> str:
    listed = printable(f"{name}: " + ", ".join(f"{theme.phrase} ({theme.posts:,})" for theme in themes))
    return textwrap.fill(listed, WIDTH, initial_indent="  ", subsequent_indent="    ")


def _quote(quote: Quote) -> str:
    return f"  {printable(quote.text, WIDTH)}" + (f"\n    {printable(quote.url, WIDTH)}" if quote.url else "")


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False)
