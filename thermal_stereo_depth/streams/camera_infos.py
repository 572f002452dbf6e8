"""When a camera_info must not be used."""

from typing import Any

from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.poses import is_identity
from thermal_stereo_depth.geometry.rig import StereoRig
from thermal_stereo_depth.streams.topic_names import is_rectified


def is_empty(info: Any) -> bool:
    """Whether a camera_info is that of a driver with no calibration, or none yet."""
    return not info.k.any()


def refuse_second_rectification(rig: StereoRig, topic: str, option: str) -> None:
    """Refuse the rig of a camera_info if it would warp images that are already rectified."""
    warps = not (rig.left.is_pinhole and is_identity(rig.rectification.left_transform))
    if warps and is_rectified(topic):
        raise ThermalStereoError(
            f"{topic} is already rectified, and its camera_info is for raw images: "
            f"use those, or give {option} that describes the rectified views"
        )
