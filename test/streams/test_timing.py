import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_stereo_depth.streams.frames import SECOND, Frame
from thermal_stereo_depth.streams.health import PAIRS, Health, Level, Source
from thermal_stereo_depth.streams.newest import Newest
from thermal_stereo_depth.streams.pairing import PairingRules
from thermal_stereo_depth.streams.timing import Timing


def rules_after(frames, rate, max_skew=0.006):
    rules = PairingRules(Timing(max_skew=max_skew, max_wait=0.15))
    for frame in frames:
        for camera in rules.cameras:
            camera.add(Frame(None, frame * SECOND // rate, 0))
    return rules


@given(st.integers(5, 400), st.floats(0, 1), st.sets(st.integers(0, 29), max_size=6))
def test_the_tolerance_never_reaches_a_neighbour(rate, max_skew, lost):
    rules = rules_after(sorted(set(range(30)) - lost), rate, max_skew)
    assert rules.tolerance < 0.5 * SECOND / rate
    assert rules.tolerance <= round(max_skew * SECOND)


@pytest.mark.parametrize(
    ("frames", "best_effort", "level"),
    [
        (range(30), True, Level.OK),
        ([*range(15), *range(300, 315)], True, Level.OK),
        ([0, 1, 5, 9, 10, 14, 20, 21, 26, 27], True, Level.WARN),
        ([0, 1, 5, 9, 10, 14, 20, 21, 26, 27], False, Level.OK),
    ],
    ids=["whole", "one pause", "lossy", "a reliable driver's own gaps"],
)
def test_steady_loss_is_blamed_on_best_effort_transport(frames, best_effort, level):
    health = Health(rules_after(frames, 30), "shm.xml", now=0)
    for event in len(frames) * ["/l", "/r", PAIRS]:
        health.count(event)
    review = health.review(2, [Source(t, f"{t}_info", best_effort) for t in ("/l", "/r")], [])
    assert review.level == level
    assert ("shm.xml" in review.message) == (level == Level.WARN)
    assert float(review.figures["left_hz"]) == len(frames) / 2


def test_only_the_newest_item_waits():
    slot = Newest()
    assert [slot.put(item) for item in "abc"] == [False, True, True]
    assert slot.take() == "c"
    slot.close()
    assert slot.take() is None
