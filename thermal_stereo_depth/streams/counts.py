"""Counting events from any thread, in all and over the last few reviews."""

import threading
from collections import Counter, deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Snapshot:
    """The counts at one review."""

    totals: Counter[str]
    recent: Counter[str]
    seconds: float  # How far back `recent` reaches.


class Counts:
    """`recent` counts span `reviews` reviews, or the time since `restart` if that is shorter."""

    def __init__(self, reviews: int, now: float) -> None:
        self._lock = threading.Lock()
        self._totals: Counter[str] = Counter()
        self._earlier = deque([(now, self._totals.copy())], maxlen=reviews)

    def add(self, *events: str) -> None:
        """Count each event once."""
        with self._lock:
            self._totals.update(events)

    def restart(self, now: float) -> None:
        """Leave all that came before out of the recent counts."""
        with self._lock:
            self._earlier.clear()
            self._earlier.append((now, self._totals.copy()))

    def review(self, now: float) -> Snapshot:
        """Return the counts, and move the window on."""
        with self._lock:
            totals, (then, before) = self._totals.copy(), self._earlier[0]
            self._earlier.append((now, totals))
        return Snapshot(totals, totals - before, now - then)
