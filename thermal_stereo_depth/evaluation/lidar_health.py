"""The error against a live LiDAR, and a sentence about it."""

import threading
from collections import deque

from thermal_stereo_depth.evaluation.metrics import Figures, mean_over_frames
from thermal_stereo_depth.streams.counts import Counts
from thermal_stereo_depth.streams.health import Level, Review

SCANS, PAIRS, SCORED, FAULTS = "scans", "pairs", "scored", "faults"
_WINDOW = 5  # Reviews.
_GRACE_SECONDS = 4.5


class LidarHealth:
    """Takes events from any thread, and reviews the last few seconds of them."""

    def __init__(self, now: float) -> None:
        self._lock = threading.Lock()
        self._counts = Counts(_WINDOW, now)
        self._figures: deque[list[Figures]] = deque([[]], maxlen=_WINDOW)
        self._last_fault = ""

    def count(self, event: str) -> None:
        """Count a scan, or a pair that was looking for one."""
        self._counts.add(event)

    def count_fault(self, reason: str) -> None:
        """Count a scan that met its pair and could not be used."""
        self._last_fault = reason
        self.count(FAULTS)

    def add(self, figures: Figures) -> None:
        """Take the figures of a scored pair."""
        with self._lock:
            self._figures[-1].append(figures)
        self.count(SCORED)

    def review(self, now: float, topic: str, timing_advice: str) -> Review:
        """Judge the time since a few reviews ago. The advice is for scans that meet no pair."""
        with self._lock:
            frames = [figures for interval in self._figures for figures in interval]
            self._figures.append([])
        window = self._counts.review(now)
        recent, is_starting = window.recent, window.seconds < _GRACE_SECONDS
        values = {event: str(window.totals[event]) for event in (SCANS, SCORED, FAULTS)}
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
