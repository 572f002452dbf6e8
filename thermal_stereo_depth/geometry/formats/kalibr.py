"""Kalibr camchains."""

from typing import Any, Literal

import numpy as np
from pydantic import AliasChoices, ConfigDict, Field, FiniteFloat

from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.camera import Camera, pinhole_matrix
from thermal_stereo_depth.geometry.formats.schema import (
    Calibration,
    Distortion,
    LensName,
    Matrix4x4,
    Schema,
)
from thermal_stereo_depth.geometry.poses import rigid_pose
from thermal_stereo_depth.geometry.rectification import rectification_from_pose


class _Camera(Schema):
    camera_model: Literal["pinhole"] = "pinhole"
    resolution: tuple[int, int]
    intrinsics: tuple[float, float, float, float]
    distortion_model: LensName
    distortion_coeffs: Distortion = np.zeros(4)
    T_cn_cnm1: Matrix4x4 | None = None

    def camera(self) -> Camera:
        matrix = pinhole_matrix(*self.intrinsics)
        return Camera(self.resolution, matrix, self.distortion_coeffs, self.distortion_model)


class _Camchain(Schema):
    model_config = ConfigDict(loc_by_alias=True)  # Errors name the camera as the file does.

    left: _Camera = Field(validation_alias=AliasChoices("cam0", "left"))
    right: _Camera = Field(validation_alias=AliasChoices("cam1", "right"))
    baseline: FiniteFloat = 0.0  # Some owners give this in place of a pose.


def read_camchain(fields: dict[str, Any]) -> Calibration:
    """Read a chain of two cameras, the left one first."""
    if "cam2" in fields:
        raise ThermalStereoError(
            "the camchain has more than two cameras: keep the thermal pair, as cam0 and cam1"
        )
    chain = _Camchain.model_validate(fields)
    left, right, pose = chain.left.camera(), chain.right.camera(), chain.right.T_cn_cnm1
    if pose is None:
        pose = rigid_pose(np.eye(3), [-chain.baseline, 0, 0])
    return left, right, rectification_from_pose(left, right, pose)
