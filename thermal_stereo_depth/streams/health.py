"""Counting what becomes of frames, and putting what is wrong into a sentence."""

import statistics
import threading
from collections import Counter, deque
from dataclasses import dataclass
from enum import IntEnum

from thermal_stereo_depth.streams.pairing import PairingRules

# Frames and camera_info messages are counted by their topic, and the rest under these names.
PAIRS, PUBLISHED = "pairs", "published"
UNPAIRED, BUSY, INVALID, UNCALIBRATED = DROPS = (
    "dropped_unpaired",
    "dropped_busy",
    "dropped_invalid",
    "dropped_uncalibrated",
)
READY = "Ready; nothing published lately."
_WINDOW = 3  # Reviews. It must hold a few frames of the slowest camera.
_GRACE_SECONDS = 1.5  # For discovery.
_ENOUGH_RECEIVED = 0.75


class Level(IntEnum):
    """The levels of diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Source:
    """What the transport knows of one camera."""

    topic: str
    info_topic: str
    is_best_effort: bool


@dataclass(frozen=True)
class Review:
    """A verdict that a person can act on, and the figures behind it."""

    level: Level
    message: str
    figures: dict[str, str]


class Health:
    """Takes counts from any thread, and reviews the last few seconds of them."""

    def __init__(self, rules: PairingRules, transport_profile: str, now: float) -> None:
        self.calibration_fault: str | None = None
        self._rules, self._transport_profile = rules, transport_profile
        self._lock = threading.Lock()
        self._totals: Counter[str] = Counter()
        self._earlier = deque([(now, self._totals.copy())], maxlen=_WINDOW)
        self._latencies: deque[float] = deque(maxlen=30)
        self._last_refusal = ""

    def forget_pause(self, now: float) -> None:
        """Judge from now on: no frames were being taken just before."""
        with self._lock:
            self._earlier.clear()
            self._earlier.append((now, self._totals.copy()))

    def count(self, event: str) -> None:
        """Count an event."""
        with self._lock:
            self._totals[event] += 1

    def count_refusal(self, reason: str) -> None:
        """Count a pair that could not be used."""
        self._last_refusal = reason
        self.count(INVALID)

    def count_published(self, latency: float) -> None:
        """Count a result, published this many seconds after its pair was complete."""
        with self._lock:
            self._latencies.append(latency)
        self.count(PUBLISHED)

    def review(self, now: float, sources: list[Source], image_topics: list[str]) -> Review:
        """Judge the time since a few reviews ago. `image_topics` are all those with a publisher."""
        with self._lock:
            totals, latencies = self._totals.copy(), list(self._latencies)
        then, before = self._earlier[0]
        self._earlier.append((now, totals))
        recent, seconds, skew = totals - before, now - then, self._rules.skew
        figures = {
            "left_hz": f"{recent[sources[0].topic] / seconds:.1f}",
            "right_hz": f"{recent[sources[1].topic] / seconds:.1f}",
            "output_hz": f"{recent[PUBLISHED] / seconds:.1f}",
            "latency_ms": f"{1000 * statistics.median(latencies):.1f}" if latencies else "unknown",
            "skew_ms": "unknown" if skew is None else f"{1000 * skew:.1f}",
            **{event: str(totals[event]) for event in (PAIRS, PUBLISHED, *DROPS)},
        }
        return Review(*self._verdict(recent, seconds, sources, image_topics), figures)

    def _verdict(
        self, recent: Counter[str], seconds: float, sources: list[Source], image_topics: list[str]
    ) -> tuple[Level, str]:
        if self.calibration_fault:
            return Level.ERROR, self.calibration_fault
        loss = self._transport_loss(recent, sources)
        counts = [recent[source.topic] for source in sources]
        if seconds < _GRACE_SECONDS and min(counts) < 2:
            return Level.OK, "Waiting for frames."
        if recent[PAIRS] <= max(counts) // 2:
            sentences = [
                f"{recent[PAIRS]} pairs in {seconds:.0f} s, from {counts[0]} frames on "
                f"{sources[0].topic} and {counts[1]} on {sources[1].topic}.",
                loss,
                self._skew_advice(counts),
                f"Image topics that exist: {', '.join(image_topics) or 'none'}.",
            ]
            return Level.WARN if recent[PAIRS] else Level.ERROR, " ".join(filter(None, sentences))
        if recent[UNCALIBRATED] >= recent[PAIRS]:
            return Level.ERROR, (
                f"No calibration yet: publish {sources[0].info_topic} and {sources[1].info_topic}, "
                "or set `calibration` to a file."
            )
        if recent[INVALID]:
            level = Level.WARN if recent[PUBLISHED] else Level.ERROR
            return (
                level,
                f"Dropped {recent[INVALID]} of {recent[PAIRS]} pairs: {self._last_refusal}",
            )
        if loss:
            return Level.WARN, loss
        return Level.OK, "Publishing." if recent[PUBLISHED] else READY

    def _skew_advice(self, counts: list[int]) -> str:
        if self._rules.skew is None or not all(counts):
            return "The skew is unknown: check the topic names and that both drivers run."
        return self._rules.advice

    def _transport_loss(self, recent: Counter[str], sources: list[Source]) -> str:
        for source, timing in zip(sources, self._rules.cameras, strict=True):
            frames = recent[source.topic]
            # camera_info is small enough to get through, so it tells how many frames were sent.
            outnumbered = frames + 2 < _ENOUGH_RECEIVED * recent[source.info_topic]
            gaps = timing.share_received < _ENOUGH_RECEIVED
            if source.is_best_effort and (not frames or outnumbered or gaps):
                return (
                    f"Frames from the best-effort publisher of {source.topic} are probably lost in "
                    "transport: make it reliable, or on Fast DDS start the driver with "
                    f"FASTRTPS_DEFAULT_PROFILES_FILE={self._transport_profile} set."
                )
        return ""
