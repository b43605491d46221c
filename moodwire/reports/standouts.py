"""The periods that differ from the others by more than chance explains."""

from collections.abc import Iterator
from statistics import NormalDist, median

from moodwire.analysis.figures import Share, Slice, distance
from moodwire.models.scoring.intervals import Z
from moodwire.reports.figures import Standout

MOST = 3
MOST_SEARCHES = 12
FALSE_ALARMS = 0.02
"""The chance that some period stands out in data where nothing happens, however many periods and labels there are."""
SMALLEST_RISE = 0.05
BUSY_RATIO = 3
FEWEST_POSTS = 10


def find_standouts(periods: dict[str, Slice]) -> list[Standout]:
    """Finds the periods that stand out, complaints first. Of neighbours that are alike, it gives the clearest."""
    places = {name: place for place, name in enumerate(periods)}
    chosen: list[Standout] = []
    passed: set[tuple[int, str | None]] = set()
    for found in [*_rises(periods), *_busiest(periods)]:
        place = places[found.period]
        continues_another = not passed.isdisjoint({(place - 1, found.label), (place + 1, found.label)})
        if not continues_another and all(found.period != other.period for other in chosen):
            chosen.append(found)
        passed.add((place, found.label))
    return chosen[:MOST]


def _rises(periods: dict[str, Slice]) -> Iterator[Standout]:
    """Yields the rises of labels but `neutral`. Each period that is found is set aside, lest it hide another."""
    left = {name: one for name, one in periods.items() if one.labelled}
    labels = [label for label in next(iter(periods.values())).labels if label != "neutral"]
    threshold = NormalDist().inv_cdf(1 - FALSE_ALARMS / (len(periods) * len(labels)))
    for _ in range(MOST_SEARCHES):
        rises = [rise for label in labels for rise in _rises_in(label, left) if rise[0] >= threshold]
        if not rises:
            return
        _, found = max(rises, key=lambda rise: (rise[1].label == "negative", rise[0]))
        del left[found.period]
        yield found


def _rises_in(label: str, periods: dict[str, Slice]) -> Iterator[tuple[float, Standout]]:
    """Yields a label's rises, each with its distance from the other periods' share in standard errors."""
    hits = sum(one.labels[label].count for one in periods.values())
    posts = sum(one.labelled for one in periods.values())
    trials = {name: _independent_posts(one.labels[label]) for name, one in periods.items()}
    all_trials = sum(trials.values())
    for name, one in periods.items():
        if FEWEST_POSTS <= one.labelled <= posts - FEWEST_POSTS:
            own, usual = one.labels[label].share, (hits - one.labels[label].count) / (posts - one.labelled)
            if own - usual >= SMALLEST_RISE:
                errors = distance((own, trials[name]), (usual, all_trials - trials[name]))
                yield errors, Standout(name, label, own, usual)


def _independent_posts(one: Share) -> float:
    """Gives the number of trials for which Wilson's interval is this share's."""
    end = one.low if one.share > 0.5 else one.high
    return Z**2 * end * (1 - end) / (one.share - end) ** 2


def _busiest(periods: dict[str, Slice]) -> Iterator[Standout]:
    *others, busiest = sorted(periods, key=lambda name: periods[name].posts)
    if len(others) > 1:
        usual = median(periods[name].posts for name in others)
        if periods[busiest].posts >= BUSY_RATIO * max(usual, FEWEST_POSTS):
            yield Standout(busiest, None, periods[busiest].posts, usual)
