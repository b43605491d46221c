"""The report's pictures, as inline SVG."""

from collections.abc import Mapping, Sequence
from typing import Any

from moodwire.report.markup import Markup, table, tag
from moodwire.times import show_duration, show_time

COLOURS = {"negative": "#d55e00", "neutral": "#b4b9c2", "positive": "#0072b2", "unknown": "#6b7280"}
OTHER_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
WIDTH, HEIGHT, LEFT, BOTTOM, TOP = 460, 200, 50, 34, 10


def colour(label: str, labels: Sequence[str]) -> str:
    return COLOURS.get(label) or OTHER_COLOURS[labels.index(label) % len(OTHER_COLOURS)]


def legend(labels: Sequence[str]) -> Markup:
    keys = (tag("span", tag("i", style=f"background:{colour(label, labels)}"), label) for label in labels)
    return tag("p", *keys, class_="legend")


def share_bar(shares: Mapping[str, float]) -> Markup:
    labels = list(shares)
    parts = (
        tag("span", f"{share:.0%}" * (share > 0.07), title=f"{label} {share:.1%}", class_="pale" * (label == "neutral"),
            style=f"width:{share:.2%};background:{colour(label, labels)}")
        for label, share in shares.items()
    )  # fmt: skip
    return tag("div", *parts, class_="shares")


def matrix(counts: Mapping[str, Mapping[str, int]], corner: str) -> Markup:
    """Each cell is shaded by its share of its row."""

    def cell(count: int, total: int) -> Markup:
        return tag("td", f"{count:,}", style=f"background:rgb(0 114 178 / {0.55 * count / max(total, 1):.2f})")

    rows = ([name, *(cell(count, sum(row.values())) for count in row.values())] for name, row in counts.items())
    return table([corner, *next(iter(counts.values()))], rows)


def _frame(title: str, y_labels: Sequence[str], x_labels: Sequence[str], *marks: Markup) -> Markup:
    """Labels are spread evenly along their axes."""
    parts = []
    for step, text in enumerate(y_labels):
        y = _y(step / (len(y_labels) - 1))
        parts += [tag("line", x1=LEFT, x2=WIDTH, y1=y, y2=y), tag("text", text, x=LEFT - 6, y=y + 4, text_anchor="end")]
    for step, text in enumerate(x_labels):
        anchor = "start" if step == 0 else "end" if step == len(x_labels) - 1 else "middle"
        parts.append(tag("text", text, x=_x(step / (len(x_labels) - 1)), y=HEIGHT - BOTTOM + 18, text_anchor=anchor))
    return tag("svg", *parts, *marks, viewBox=f"0 0 {WIDTH + 8} {HEIGHT}", role="img", aria_label=title)


def _x(share: float) -> float:
    return round(LEFT + share * (WIDTH - LEFT), 1)


def _y(share: float) -> float:
    return round(HEIGHT - BOTTOM - share * (HEIGHT - BOTTOM - TOP), 1)


def calibration(bins: Sequence[Mapping[str, Any]]) -> Markup:
    most = max((one["count"] for one in bins), default=1)
    dots = (
        tag("circle", tag("title", "{count:,} posts: claimed {confidence:.0%}, right {accuracy:.0%}".format(**one)),
            cx=_x(one["confidence"]), cy=_y(one["accuracy"]), r=round(2.5 + 5 * (one["count"] / most) ** 0.5, 1))
        for one in bins
    )  # fmt: skip
    ideal = tag("line", x1=_x(0), y1=_y(0), x2=_x(1), y2=_y(1), class_="ideal")
    return _frame("How often right, by confidence", ["0%", "50%", "100%"], ["0", "confidence 0.5", "1"], ideal, *dots)


def timeline(found: Mapping[str, Any], labels: Sequence[str]) -> Markup:
    buckets, width = found["buckets"], found["seconds"]
    start, end = buckets[0]["start"], buckets[-1]["start"] + width
    most, bars = max(sum(bucket["labels"].values()) for bucket in buckets), []
    for bucket in buckets:
        below, left = 0, _x((bucket["start"] - start) / (end - start))
        for label in labels:
            count = bucket["labels"].get(label, 0)
            top, title = (
                _y((below + count) / most),
                tag("title", f"{show_time(bucket['start'] * 1000)}: {count:,} {label}"),
            )
            size = {
                "width": round(0.9 * (WIDTH - LEFT) * width / (end - start), 1),
                "height": round(_y(below / most) - top, 1),
            }
            bars.append(tag("rect", title, x=left, y=top, fill=colour(label, labels), **size))
            below += count
    ends = [show_time(moment * 1000).replace("T", " ").replace("Z", " UTC") for moment in (start, end)]
    return _frame(f"Posts every {show_duration(width)}, by label", ["0", f"{most:,}"], ends, *bars)
