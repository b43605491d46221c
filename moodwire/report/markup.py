"""Building HTML in which every string is text unless it came from here."""

from collections.abc import Iterable
from html import escape


class Markup(str):
    __slots__ = ()


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An attribute's `_` becomes `-`, and one at its end is dropped."""
    shown = "".join(f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Markup) else escape(str(child)) for child in children)
    return Markup(f"<{name}{shown}>{inside}</{name}>")


def table(head: Iterable[object], rows: Iterable[Iterable[object]], kind: str = "figures") -> Markup:
    """A cell that is a `td` already is taken as it is."""

    def cell(content: object) -> Markup:
        return content if isinstance(content, Markup) and content.startswith("<td") else tag("td", content)

    body = (tag("tr", *map(cell, row)) for row in rows)
    return tag("div", tag("table", tag("tr", *(tag("th", name) for name in head)), *body, class_=kind), class_="scroll")
