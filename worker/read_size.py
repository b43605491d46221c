"""How many entries to read at a time."""

import math

MOST_ENTRIES = 1000
MOST_POSTS = 4000
MOST_BYTES = 2 << 20
BEFORE_PACKS = 16
"""A read cannot tell plain entries from packed ones a thousand times the size, so it is short while any lie ahead."""
GROWTH = 4


class ReadSize:
    """Sizes reads by what the last batch held and how long it took, so that a batch ends well within the claim time."""

    def __init__(self, seconds_a_batch: float) -> None:
        self._seconds = seconds_a_batch
        self.count = 1

    def learn(self, entries: int, posts: int, size: int, seconds: float, packs_ahead: bool) -> None:
        with_room = int(entries * min(MOST_POSTS / max(posts, 1), MOST_BYTES / max(size, 1), GROWTH))
        # Rounded up: a small batch's time is mostly fixed costs, and rounding down would keep it small for ever.
        in_time = math.ceil(entries * self._seconds / max(seconds, 1e-6))
        self.count = max(min(with_room, in_time, BEFORE_PACKS if packs_ahead else MOST_ENTRIES), 1)

    def forget(self) -> None:
        self.count = 1
