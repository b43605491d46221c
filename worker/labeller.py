"""Labels a worker's batches, in slices that are sized to the model's speed."""

import threading
import time

from moodwire.models.classifier import Classifier
from moodwire.models.labelling import predict_posts
from moodwire.posts import Posts
from moodwire.results import Predictions

SLICES_A_CLAIM = 8
FEWEST_POSTS = 16
GROWTH = 16


class Labeller:
    """A slow model can spend minutes on one packed entry. The end of each slice shows that it is slow, not stuck."""

    def __init__(self, claim_after: float) -> None:
        self.turn = threading.RLock()
        """Lanes take turns, so that a worker uses one core and a suspect post is tried alone."""
        self._seconds = min(claim_after, 60) / SLICES_A_CLAIM
        self._size = FEWEST_POSTS
        self._sized_for = ""
        self._slice_started: float | None = None

    @property
    def seconds_in_slice(self) -> float | None:
        """None while it is idle. Any thread may ask."""
        started = self._slice_started
        return None if started is None else time.monotonic() - started

    def label(self, model: Classifier, posts: Posts) -> Predictions:
        with self.turn:
            if model.id != self._sized_for:
                self._sized_for, self._size = model.id, FEWEST_POSTS
            parts, done = [], 0
            while done < len(posts):
                some = posts if self._size >= len(posts) and not done else posts[done : done + self._size]
                parts.append(self._label_slice(model, some))
                done += len(some)
            return Predictions.join(parts)

    def _label_slice(self, model: Classifier, posts: Posts) -> Predictions:
        started = self._slice_started = time.monotonic()
        try:
            found = predict_posts(model, posts)
        finally:
            self._slice_started = None
        seconds = max(time.monotonic() - started, 1e-6)
        if len(posts) == self._size or seconds > self._seconds:
            self._size = max(int(len(posts) * min(self._seconds / seconds, GROWTH)), FEWEST_POSTS)
        return found
