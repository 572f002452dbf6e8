"""The error against a live LiDAR, and a sentence about it."""

import threading
from collections import Counter, deque

from thermal_stereo_depth.evaluation.metrics import Figures, mean_over_frames
from thermal_stereo_depth.streams.health import Level, Review

SCANS, PAIRS, SCORED, FAULTS = "scans", "pairs", "scored", "faults"
_WINDOW = 5  # Reviews.


class RunningError:
    """Takes events from any thread, and reviews the last few seconds of them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals: Counter[str] = Counter()
        self._earlier = deque([self._totals.copy()], maxlen=_WINDOW)
        self._figures: deque[list[Figures]] = deque([[]], maxlen=_WINDOW)
        self._last_fault = ""

    def count(self, event: str) -> None:
        """Count a scan, or a pair that was looking for one."""
        with self._lock:
            self._totals[event] += 1

    def count_fault(self, reason: str) -> None:
        """Count a scan that met its pair and could not be used."""
        self._last_fault = reason
        self.count(FAULTS)

    def add(self, figures: Figures) -> None:
        """Take the figures of a scored pair."""
        with self._lock:
            self._figures[-1].append(figures)
            self._totals[SCORED] += 1

    def review(self, topic: str, timing_advice: str) -> Review:
        """Judge the time since a few reviews ago. The advice is for scans that meet no pair."""
        with self._lock:
            totals = self._totals.copy()
            frames = [figures for interval in self._figures for figures in interval]
            self._figures.append([])
        recent, is_starting = totals - self._earlier[0], len(self._earlier) < _WINDOW
        self._earlier.append(totals)
        values = {event: str(totals[event]) for event in (SCANS, SCORED, FAULTS)}
        if frames:
            mean = mean_over_frames(frames)
            message = (
                f"Against {len(frames)} scans: {mean['epe']:.2f} px, {mean['bad3']:.1f}% over 3 px."
            )
            return Review(Level.OK, message, values | {n: f"{v:.3f}" for n, v in mean.items()})
        if recent[FAULTS]:
            return Review(Level.WARN, f"Scans on {topic} are unusable: {self._last_fault}", values)
        if not (recent[SCANS] or is_starting):
            return Review(Level.WARN, f"No scans on {topic}. Stereo goes on without.", values)
        if min(recent[SCANS], recent[PAIRS]) > _WINDOW:
            return Review(Level.WARN, timing_advice, values)
        return Review(Level.OK, "Waiting for a scan and its pair.", values)
