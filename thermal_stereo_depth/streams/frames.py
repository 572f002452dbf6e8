"""Messages placed in time, and the pace at which a sensor sends them. Times are in nanoseconds."""

import operator
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

SECOND = 1_000_000_000
_HISTORY = 30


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


class StampHistory:
    """The recent stamps and arrivals of one camera or LiDAR."""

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
