"""The periods that differ from the others by more than chance explains."""

from collections.abc import Iterator
from statistics import median

from moodwire.models.scoring.intervals import Z
from moodwire.reports.figures import Slice, Standout

MOST = 3
STANDARD_ERRORS = 3
"""With dozens of periods, one of them is usually two standard errors out by chance alone."""
SMALLEST_RISE = 0.05
BUSY_RATIO = 3
FEWEST_POSTS = 10


def find_standouts(periods: dict[str, Slice]) -> list[Standout]:
    """The clearest first. Of neighbouring periods that stand out in the same way, only the clearest is given."""
    periods = {name: one for name, one in periods.items() if one.labelled >= FEWEST_POSTS}
    if len(periods) < 2:
        return []
    places = {name: place for place, name in enumerate(periods)}
    rises = [found for _, found in sorted(_rises(periods), key=lambda pair: -pair[0])]
    chosen: list[Standout] = []
    passed: set[tuple[int, str | None]] = set()
    for found in [*rises, *_busiest(periods)]:
        place = places[found.period]
        continues_another = not passed.isdisjoint({(place - 1, found.label), (place + 1, found.label)})
        if not continues_another and all(found.period != other.period for other in chosen):
            chosen.append(found)
        passed.add((place, found.label))
    return chosen[:MOST]


def _rises(periods: dict[str, Slice]) -> Iterator[tuple[float, Standout]]:
    """Each with its distance from the usual share, in standard errors. More neutral posts are no news."""
    for label in next(iter(periods.values())).labels.keys() - {"neutral"}:
        # Only a rise counts, so the highest share is no part of what is usual.
        usual = median(sorted(one.labels[label].share for one in periods.values())[:-1])
        typical_error = _median_error(periods, label) / (len(periods) - 1) ** 0.5
        for name, one in periods.items():
            own = one.labels[label]
            if own.share - usual >= SMALLEST_RISE:
                distance = (own.share - usual) / (((own.share - own.low) / Z) ** 2 + typical_error**2) ** 0.5
                if distance >= STANDARD_ERRORS:
                    yield distance, Standout(name, label, own.share, usual)


def _median_error(periods: dict[str, Slice], label: str) -> float:
    return median((one.labels[label].high - one.labels[label].low) / (2 * Z) for one in periods.values())


def _busiest(periods: dict[str, Slice]) -> Iterator[Standout]:
    *others, busiest = sorted(periods, key=lambda name: periods[name].posts)
    usual = median(periods[name].posts for name in others)
    if len(others) > 1 and periods[busiest].posts >= BUSY_RATIO * usual:
        yield Standout(busiest, None, periods[busiest].posts, usual)
