"""When a camera_info, or a calibration file in its place, may be used."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.formats.camera_info import same_calibration
from thermal_stereo_depth.geometry.poses import is_identity
from thermal_stereo_depth.geometry.rig import StereoRig
from thermal_stereo_depth.streams.topic_names import is_rectified

_SAME_PIXELS = 0.05
_SETTLING_SECONDS = 1.0


class InfoPair:
    """The two cameras' latest camera_info, given out when both belong to one calibration.

    A new calibration reaches the cameras in turn, and half of it beside half of the old one would
    give wrong depth that no check of the images finds.
    """

    def __init__(self) -> None:
        self.latest: dict[int, Any] = {}
        self._changed_at: dict[int, float] = {}

    def add(self, side: int, info: Any, now: float) -> bool:
        """Take a message, and return whether it changes the calibration."""
        earlier = self.latest.get(side)
        # A driver without a calibration may publish beside the node that has one.
        if earlier is not None and (is_empty(info) or same_calibration(earlier, info)):
            return False
        self.latest[side], self._changed_at[side] = info, now
        return True

    def take_new(self, now: float) -> tuple[Any, Any] | None:
        """Return a changed pair, once: when both have changed, or the other has had time to."""
        times = list(self._changed_at.values())
        is_settled = len(times) == 2 or (times and now - times[0] > _SETTLING_SECONDS)
        if len(self.latest) < 2 or not is_settled:
            return None
        self._changed_at.clear()
        return self.latest[0], self.latest[1]


def is_empty(info: Any) -> bool:
    """Whether a camera_info is that of a driver with no calibration, or none yet."""
    return not info.k.any()


def refuse_second_rectification(
    rig: StereoRig, topics: Sequence[str], option: str, *, is_from_file: bool = False
) -> None:
    """Refuse a rig that would warp images that are already rectified.

    A file may still turn them, since it may have been made from images that were only undistorted.
    """
    stereo = rig.rectification
    left_change, right_change = (
        camera.matrix - stereo.view.matrix for camera in (rig.left, rig.right)
    )
    right_change[0, 2] = 0  # Rectified views may differ in cx.
    sides = [
        (rig.left, stereo.left_transform, left_change),
        (rig.right, stereo.right_transform, right_change),
    ]
    for topic, (camera, turn, change) in zip(topics, sides, strict=True):
        stays = is_identity(turn) and np.abs(change).max() < _SAME_PIXELS
        if is_rectified(topic) and not (camera.is_pinhole and (is_from_file or stays)):
            source = "the calibration" if is_from_file else "its camera_info"
            raise ThermalStereoError(
                f"{topic} is already rectified, and {source} is for raw images: "
                f"use those, or give {option} that describes the rectified views"
            )
