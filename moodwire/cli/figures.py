"""A report, laid out for a terminal."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from moodwire.analysis.figures import Comparison, Estimate, Slice, Theme
from moodwire.cli.terminal import bar, coloured, printable, table
from moodwire.reports import wording
from moodwire.reports.figures import Quote, Report

WIDTH = 110
NAME_WIDTH = 30
MOST_ROWS = 40
LABELS_ACROSS = 4
QUOTES = 3


def shown_report(report: Report) -> str:
    return "\n\n".join(filter(None, _sections(report)))


def _sections(report: Report) -> Iterator[str]:
    overall, timeline, focus = report.overall, report.timeline, report.focus
    yield _wrapped(wording.title(report))
    yield "\n".join(map(_wrapped, wording.summary(report)))
    yield _overall(report)
    yield _wrapped(wording.caveat(report))
    if themes := overall.themes.get(focus):
        yield _theme_table(focus, themes)
    if report.comparison and report.comparison.labels:
        yield _changes(report.comparison, focus)
    if report.pressing:
        head = "Posts to answer first" if focus == "negative" else "The clearest posts"
        yield "\n".join([head, *map(_quote, report.pressing[:QUOTES])])
    commonest = sorted(overall.labels, key=lambda label: (label != focus, -overall.labels[label].count))
    labels = [label for label in overall.labels if label in commonest[:LABELS_ACROSS]]
    if report.groups:
        yield _slices(f"By {report.by}", report.groups, labels, focus)
    if report.topics:
        yield _slices("By topic", report.topics, labels, focus)
    if timeline:
        yield _slices(f"Every {timeline.every} ({report.about.zone})", overall.periods, labels, focus, latest=True)
        for standout in timeline.standouts:
            head = (
                f"Stands out: {wording.show_period(standout.period, timeline)}, with {wording.show_standout(standout)}."
            )
            about = [_themes("themes", standout.themes)] if standout.themes else []
            yield "\n".join([_plain(head), *about, *map(_quote, standout.quotes)])
    else:
        yield wording.NO_DATES
    if others := [_themes(label, themes) for label, themes in overall.themes.items() if themes and label != focus]:
        yield "\n".join(["Themes of the other posts", *others])
    yield _wrapped(f"Method. {wording.method(report)}")
    yield "\n".join(wording.next_steps(report))


def _overall(report: Report) -> str:
    overall = report.overall
    columns = wording.share_columns(report)
    rows = [("", "Posts", *map(printable, columns), "")]
    for label, own in overall.labels.items():
        cells = (_estimate(shares[label]) for shares in columns.values())
        rows.append((coloured(label), f"{own.count:,}", *cells, coloured(label, bar(own.share, 20))))
    empty = f"({report.empty:,} empty)" if report.empty else ""
    rows.append((coloured("unknown"), f"{overall.unknown:,}", *[""] * len(columns), empty))
    return table(rows, "<>" + ">" * len(columns) + "<")


def _slices(title: str, slices: Mapping[str, Slice], labels: Sequence[str], focus: str, latest: bool = False) -> str:
    """Lays out a table of slices. Of too many it shows the first or, with `latest`, the last."""

    def row(name: str, one: Slice) -> tuple[str, ...]:
        cells = (_estimate(one.labels[label]) if one.labelled else "-" for label in labels)
        return printable(name, NAME_WIDTH), f"{one.posts:,}", f"{one.unknown:,}", *cells

    rows = [("", "Posts", "unknown", *map(printable, labels))]
    every = list(slices.items())
    for name, one in every[-MOST_ROWS:] if latest else every[:MOST_ROWS]:
        rows.append(row(name, one))
        if one.audited:
            rows.append(("  audited", "", "", *(_estimate(one.audited[label]) for label in labels)))
        if one.without_reposts and wording.differs(one, one.without_reposts, focus):
            rows.append(row("  without reposts", one.without_reposts))
    others = "earlier" if latest else "more"
    more = f"\n  and {len(slices) - MOST_ROWS:,} {others}" if len(slices) > MOST_ROWS else ""
    return f"{printable(title)}\n{table(rows, '<>>' + '>' * len(labels))}{more}"


def _estimate(one: Estimate) -> str:
    return f"{wording.percent(one.share)} ({100 * one.low:2.0f}–{100 * one.high:2.0f})"


def _themes(name: str, themes: Sequence[Theme]) -> str:
    listed = printable(f"{name}: " + ", ".join(f"{theme.phrase} ({wording.percent(theme.share)})" for theme in themes))
    return textwrap.fill(listed, WIDTH, initial_indent="  ", subsequent_indent="    ")


def _theme_table(label: str, themes: Sequence[Theme]) -> str:
    def example(theme: Theme) -> str:
        return printable(wording.readable(theme.examples[0]), WIDTH - NAME_WIDTH - 14)

    rows = [
        (
            printable(wording.theme_name(one), NAME_WIDTH),
            wording.percent(one.share),
            f"{one.posts:,}",
            example(one),
        )
        for one in themes
    ]
    other = round(max(1 - sum(theme.share for theme in themes), 0), 6)
    return f"Themes of {coloured(label)} posts\n" + table([*rows, ("other", wording.percent(other), "", "")], "<>><")


def _changes(found: Comparison, focus: str) -> str:
    rows = [
        (_plain(name, 50), *map(wording.percent, (one.before, one.after)), wording.show_change(one), one.verdict)
        for name, one in wording.change_rows(found, focus)
    ]
    return "What changed\n" + table([("", "Before", "After", "Change", ""), *rows], "<>>><")


def _quote(quote: Quote) -> str:
    source = " ".join(filter(None, [quote.author, quote.url]))
    return f"  {printable(wording.readable(quote.text), WIDTH)}" + f"\n    {printable(source, WIDTH)}" * bool(source)


def _plain(text: str, width: int | None = None) -> str:
    """Drops the marks that isolate a name, which a terminal would spell out."""
    return printable(text.translate(dict.fromkeys(map(ord, wording.ISOLATES))), width)


def _wrapped(text: str) -> str:
    return textwrap.fill(_plain(text), WIDTH, break_on_hyphens=False)
