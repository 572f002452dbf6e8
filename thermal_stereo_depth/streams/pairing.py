"""When two frames count as one moment. Times are integer nanoseconds."""

import operator
import statistics
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from thermal_stereo_depth.streams.freeze import RepeatFinder
from thermal_stereo_depth.streams.timing import Timing

SECOND = 1_000_000_000
_HISTORY = 30
_WITNESSES = 5  # The latest frames that tell whether the cameras are in step.


@dataclass(frozen=True)
class Frame:
    """A message, and where it stands in time."""

    message: Any
    stamp: int  # With any known offset taken out.
    arrival: int  # On a clock of the receiver's.
    is_repeat: bool = field(default=False, kw_only=True)  # Of the camera's last picture.


def stamp_of(message: Any) -> int:
    """Return the time in a message's header."""
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


class CameraTiming:
    """The recent stamps of one camera."""

    def __init__(self) -> None:
        self.period: int | None = None  # The time between frames.
        self._stamps: deque[int] = deque(maxlen=_HISTORY)
        self._arrivals: deque[int] = deque(maxlen=_HISTORY)

    def __len__(self) -> int:
        return len(self._stamps)

    def add(self, frame: Frame) -> bool:
        """Note a frame, and return whether time has jumped back."""
        jumped = bool(self._stamps) and frame.stamp < self._stamps[-1]
        if jumped:
            self._stamps.clear()
            self._arrivals.clear()
        self._stamps.append(frame.stamp)
        self._arrivals.append(frame.arrival)
        # A low quantile, since lost frames only lengthen gaps.
        gaps = sorted(b - a for a, b in pairwise(self._stamps) if b > a)
        self.period = gaps[len(gaps) // 4] if gaps else None
        return jumped

    @property
    def stands_still(self) -> bool:
        """Whether the newest stamp tells no time: it is unset, or the same as the one before."""
        return self._stamps[-1] == (self._stamps[-2] if len(self) > 1 else 0)

    def delivered_around(self, moment: int) -> bool:
        """Whether a frame arrived within half a period of a moment."""
        reach = (self.period or 0) // 2
        return any(abs(arrival - moment) <= reach for arrival in self._arrivals)

    def on_pace(self) -> list[tuple[int, int]]:
        """Return the stamp and arrival of each frame that did not come in a burst."""
        stamps, arrivals, least = list(self._stamps), list(self._arrivals), (self.period or 0) // 2
        return [
            (stamp, now)
            for stamp, before, now, after in zip(
                stamps[1:], arrivals, arrivals[1:], arrivals[2:], strict=False
            )
            if min(now - before, after - now) >= least
        ]

    @property
    def share_received(self) -> float:
        """The share of recent frames that arrived, judging by the gaps between stamps."""
        period = self.period
        if period is None or len(self._stamps) < 6:
            return 1.0
        # Capping the gaps keeps one pause of the driver from passing for steady loss.
        sent = [min(round((b - a) / period), 4) for a, b in pairwise(self._stamps)]
        return min(len(sent) / sum(sent), 1.0)

    @property
    def lead(self) -> int | None:
        """How far the stamps run ahead of the receiver's clock, by the least delayed frame."""
        return max(map(operator.sub, self._stamps, self._arrivals), default=None)


class PairingRules:
    """The limits on a pair, from the settings in seconds and from what the cameras are doing."""

    def __init__(self, timing: Timing) -> None:
        self.cameras = CameraTiming(), CameraTiming()
        self._max_skew = round(timing.max_skew * SECOND)
        self._max_wait = round(timing.max_wait * SECOND)
        self._offsets = 0, round(timing.right_stamp_offset * SECOND)
        self._repeats, self._drops_frozen = (RepeatFinder(), RepeatFinder()), timing.drop_frozen

    def frame(self, side: int, message: Any, arrival: int) -> Frame:
        """Place a message from the left (0) or right (1) camera in time."""
        is_repeat = self._drops_frozen and self._repeats[side].is_repeat(message)
        return Frame(message, stamp_of(message) - self._offsets[side], arrival, is_repeat=is_repeat)

    def frozen_sides(self, pair: tuple[Frame, Frame]) -> list[int]:
        """Return which cameras show an old picture. None does while neither has ever changed."""
        is_live = any(camera.has_changed for camera in self._repeats)
        return [side for side, frame in enumerate(pair) if is_live and frame.is_repeat]

    @property
    def tolerance(self) -> int:
        """The largest gap between the stamps of a pair: always too small to reach a neighbour."""
        return min([self._max_skew, *(period * 45 // 100 for period in self._periods)])

    def is_one_moment(self, left: Frame, right: Frame) -> bool:
        """Whether two frames with like stamps were also taken together.

        When two clocks differ by about a period or more, like stamps belong to different moments.
        The sign of it is that one frame waits for the other, having arrived with a different one,
        or that this keeps happening. A frame that is simply held up shows neither.
        """
        if self._are_out_of_step:  # A stall makes any two frames arrive together.
            return False
        first, second = sorted((left, right), key=lambda frame: frame.arrival)
        if second.arrival - first.arrival <= self._longest_wait:
            return True
        other = self.cameras[second is right]
        return len(other) < 2 or not (other.delivered_around(first.arrival) or self.arrive_apart)

    def is_stale(self, waiting: Frame, side: int, frame: Frame) -> bool:
        """Whether a waiting frame has a new one's stamp only because the drivers set none."""
        is_late = frame.arrival - waiting.arrival > self._longest_wait
        return is_late and waiting.stamp == frame.stamp and self.cameras[side].stands_still

    @property
    def arrive_apart(self) -> bool:
        """Whether frames with like stamps steadily arrive too far apart to be trusted."""
        return abs(self.skew or 0) * SECOND > self._longest_wait

    @property
    def _are_out_of_step(self) -> bool:
        """Whether the latest frames that arrived together, outside any stall, had unlike stamps."""
        reach = min(self._periods, default=0) // 2
        lefts, rights = (camera.on_pace() for camera in self.cameras)
        skews = [
            (right_stamp - right_arrival) - (left_stamp - left_arrival)
            for left_stamp, left_arrival in lefts
            for right_stamp, right_arrival in rights
            if abs(right_arrival - left_arrival) < reach
        ][-_WITNESSES:]
        return len(skews) > _WITNESSES // 2 and abs(statistics.median(skews)) > self._longest_wait

    @property
    def _longest_wait(self) -> int:
        # A camera that its host stamps late also delivers that late. A long offset is a clock's.
        lag = abs(self._offsets[1]) if abs(self._offsets[1]) < SECOND else 0
        return max(self._max_wait, min(self._periods, default=0) * 3 // 4) + lag

    @property
    def _periods(self) -> list[int]:
        return [period for camera in self.cameras if (period := camera.period)]

    @property
    def skew(self) -> float | None:
        """Seconds by which right stamps run later than left ones that arrive with them."""
        left, right = (camera.lead for camera in self.cameras)
        return None if left is None or right is None else (right - left) / SECOND

    @property
    def advice(self) -> str:
        """What to do when both cameras send frames, and few of them pair."""
        advice = (
            f"The skew of right against left stamps is {1000 * (self.skew or 0):+.0f} ms, and a "
            f"pair may differ by {1000 * self.tolerance / SECOND:.0f} ms: synchronise the cameras, "
            "or set right_stamp_offset or max_skew."
        )
        if self.arrive_apart:
            advice += " If the stamps are right and one camera only delivers late, raise max_wait."
        return advice
