"""What the page's routes answer. The page is their only reader, so they may change between releases."""

from msgspec import Struct

from moodwire.analysis.figures import Estimate
from moodwire.dashboard.query import Span
from moodwire.store import topics
from moodwire.store.labels import Draw
from moodwire.store.state import Status


class Trouble(Struct):
    cause: str
    title: str
    message: str
    is_stall: bool = False
    is_urgent: bool = True
    details: list[str] = []


class ShownAlert(Struct):
    kind: str
    topic: str
    message: str
    raised: float
    began: float
    cleared: float | None
    posts: int
    share: float
    usual: float
    copies: int
    themes: list[str]
    examples: list[str]
    selection: dict[str, str]
    """The page's parameters that show its posts."""


class Overview(Struct):
    pipelines: list[str]
    status: Status
    totals: dict[str, dict[str, int]]
    classes: list[str]
    """The labels that a person can give."""
    starting: bool
    trouble: list[Trouble]
    alerts: list[ShownAlert]
    cleared: list[ShownAlert]


class Share(Struct):
    label: str
    count: int
    share: float | None
    """Of the posts that got a label. None if none did."""
    without_reposts: float | None
    """None if there are no reposts, or nothing else."""


class Figures(Struct):
    posts: int
    unknown: int
    reposts: int
    shares: list[Share]


class Bar(Struct):
    since: int
    until: int
    counts: dict[str, int]
    after_break: bool
    new_model: str | None


class Chart(Struct):
    step: int
    step_name: str
    labels: list[str]
    bars: list[Bar]
    undrawn: int


class Point(Struct):
    """A share of the posts from `since` to the end of the point's bar."""

    since: int
    posts: int
    share: float


class Topic(Struct):
    name: str
    figures: Figures
    line: list[Point | None] | None
    """A point for each bar that has posts. Only the busiest topics and the chosen one have a line."""
    tracked: topics.Topic | None


class ShownTheme(Struct):
    phrase: str
    share: float


class Findings(Struct):
    """What only reading the posts can tell."""

    themes: dict[str, list[ShownTheme]]
    intervals: dict[str, Estimate]
    not_retained: int
    labels_needed: int
    random_labels: int = 0
    audited: dict[str, Estimate] = {}


class Selected(Struct):
    range: str
    span: Span
    figures: Figures
    chart: Chart
    topics: list[Topic]
    line_label: str
    findings: Findings | None
    progress: float
    """How far the reading of the posts is. Until it is 1, the page asks again at once."""
    is_partial: bool
    """Whether the figures or the chart wait for that reading too."""


class ShownPost(Struct):
    key: str | None
    ref: str | None
    """What the page sends to label this post."""
    text: str
    label: str
    confidence: float
    reason: str | None
    toward: dict[str, str]
    words: list[str]
    time: float | None
    author: str
    url: str
    topics: list[str]
    is_repost: bool
    corrected: str | None = None


class Listed(Struct):
    posts: list[ShownPost]
    older: str | None
    """The cursor from which the list goes on, or None at its end."""
    head: str
    """The cursor from which to count newer posts."""
    progress: float


class Newer(Struct):
    count: int
    head: str


class Drawn(Struct):
    posts: list[ShownPost]
    draw: Draw
    progress: float
