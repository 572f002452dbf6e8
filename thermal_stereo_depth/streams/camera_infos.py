"""When a camera_info, or a calibration file in its place, must not be used."""

from collections.abc import Sequence
from typing import Any

from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.poses import is_identity
from thermal_stereo_depth.geometry.rig import StereoRig
from thermal_stereo_depth.streams.topic_names import is_rectified


def is_empty(info: Any) -> bool:
    """Whether a camera_info is that of a driver with no calibration, or none yet."""
    return not info.k.any()


def refuse_second_rectification(
    rig: StereoRig, topics: Sequence[str], option: str, *, is_from_file: bool = False
) -> None:
    """Refuse a rig that would warp images that are already rectified.

    A file may still turn them, since it may have been made from images that were only undistorted.
    """
    turns = rig.rectification.left_transform, rig.rectification.right_transform
    for topic, camera, turn in zip(topics, (rig.left, rig.right), turns, strict=True):
        if is_rectified(topic) and not (camera.is_pinhole and (is_from_file or is_identity(turn))):
            source = "the calibration" if is_from_file else "its camera_info"
            raise ThermalStereoError(
                f"{topic} is already rectified, and {source} is for raw images: "
                f"use those, or give {option} that describes the rectified views"
            )
