"""Timing calls fairly on a machine whose speed drifts."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Name = TypeVar("Name")
_ROUNDS = 5
_WARM_UP_CALLS = 3


@dataclass(frozen=True)
class Duration:
    """How long a call takes."""

    median_ms: float
    p99_ms: float
    calls: int


def time_in_turns(
    calls: Mapping[Name, Callable[[], object]], seconds: float
) -> dict[Name, Duration]:
    """Give each call about `seconds`, in bursts that take turns, so that drift hits all alike."""
    for call in calls.values():
        _burst(call, seconds, most=_WARM_UP_CALLS)
    spent: dict[Name, list[float]] = {name: [] for name in calls}
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            spent[name] += _burst(call, seconds / _ROUNDS)
    return {
        name: Duration(1000 * float(np.median(t)), 1000 * float(np.percentile(t, 99)), len(t))
        for name, t in spent.items()
    }


def _burst(call: Callable[[], object], seconds: float, most: float = np.inf) -> list[float]:
    marks = [time.perf_counter()]
    while len(marks) == 1 or (marks[-1] - marks[0] < seconds and len(marks) <= most):
        call()
        marks.append(time.perf_counter())
    return np.diff(marks).tolist()
