"""message_filters, held to the pairing rules."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from message_filters import ApproximateTimeSynchronizer, SimpleFilter
from rclpy.duration import Duration
from rclpy.time import Time
from std_msgs.msg import Header

from thermal_stereo_depth.streams.pairing import SECOND, Frame, PairingRules

_QUEUE = 30
_ROS_TIME = range(2**31 * SECOND)


@dataclass(frozen=True)
class _Entry:
    header: Header  # message_filters pairs on this one; the message keeps its own.
    frame: Frame


class Synchroniser:
    """Pairs left and right messages, and reports each one left over to `on_orphan`."""

    def __init__(self, rules: PairingRules, on_orphan: Callable[[], None]) -> None:
        self._rules, self._on_orphan = rules, on_orphan
        self._inputs = [SimpleFilter(), SimpleFilter()]
        self._filter = ApproximateTimeSynchronizer(self._inputs, _QUEUE, 0.0)
        # An exception in the callback would leave the filter locked, so it only takes note.
        self._matches: list[tuple[Frame, Frame]] = []
        self._filter.registerCallback(lambda a, b: self._matches.append((a.frame, b.frame)))

    def add(self, side: int, message: Any) -> tuple[Frame, Frame] | None:
        """Take a message, and return the left and right frame if it completes a pair."""
        frame = self._rules.frame(side, message, time.monotonic_ns())
        if frame.stamp not in _ROS_TIME:  # An offset can move a stamp to where no partner can be.
            self._on_orphan()
            return None
        # After a jump back the filter would keep its stale frames and throw out every new one.
        jumped = self._rules.cameras[side].add(frame)
        queue = self._filter.queues[side]
        overflowing = min(queue) if len(queue) == _QUEUE else None
        self._drop([queue], lambda old: jumped or old.stamp in (frame.stamp, overflowing))

        self._filter.slop = Duration(nanoseconds=self._rules.tolerance + 1)  # Its test is strict.
        header = Header(stamp=Time(nanoseconds=frame.stamp).to_msg())
        self._inputs[side].signalMessage(_Entry(header, frame))
        if not self._matches:
            return None
        left, right = self._matches.pop()
        self._drop(self._filter.queues, lambda old: old.stamp < min(left.stamp, right.stamp))
        if self._rules.is_one_moment(left, right):
            return left, right
        self._on_orphan()
        self._on_orphan()
        return None

    def _drop(self, queues: list[dict[int, _Entry]], is_orphan: Callable[[Frame], bool]) -> None:
        for queue in queues:
            for stamp in [stamp for stamp, entry in queue.items() if is_orphan(entry.frame)]:
                del queue[stamp]
                self._on_orphan()
