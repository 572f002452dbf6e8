"""The results of OpenCV's `stereoCalibrate`, as `FileStorage` writes them in YAML."""

from typing import Any

from pydantic import AliasChoices, Field

from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.camera import Camera, Lens
from thermal_stereo_depth.geometry.formats.schema import (
    Calibration,
    LensName,
    Matrix3x3,
    Numbers,
    Schema,
    Vector3,
)
from thermal_stereo_depth.geometry.poses import rigid_pose
from thermal_stereo_depth.geometry.rectification import rectification_from_pose

LEFT_MATRIX_NAMES = ("k1", "m1", "cameramatrix1")


class _StereoCalibration(Schema):
    K1: Matrix3x3 = Field(validation_alias=AliasChoices(*LEFT_MATRIX_NAMES))
    K2: Matrix3x3 = Field(validation_alias=AliasChoices("k2", "m2", "cameramatrix2"))
    D1: Numbers = Field(validation_alias=AliasChoices("d1", "distcoeffs1"))
    D2: Numbers = Field(validation_alias=AliasChoices("d2", "distcoeffs2"))
    R: Matrix3x3
    T: Vector3
    distortion_model: LensName | None = None
    image_width: int = Field(0, validation_alias=AliasChoices("image_width", "width"))
    image_height: int = Field(0, validation_alias=AliasChoices("image_height", "height"))
    image_size: Numbers | None = Field(
        None, validation_alias=AliasChoices("image_size", "imagesize")
    )

    def size(self) -> tuple[int, int]:
        if self.image_size is not None and self.image_size.size == 2:
            return int(self.image_size[0]), int(self.image_size[1])
        if not (self.image_width and self.image_height):
            raise ThermalStereoError(
                "the image size is missing: add the lines `image_width: W` and `image_height: H`"
            )
        return self.image_width, self.image_height

    def lens(self) -> Lens:
        if self.distortion_model is None and self.D1.size == 4 and (self.D1.any() or self.D2.any()):
            raise ThermalStereoError(
                "four distortion coefficients fit two lens models: add the line "
                "`distortion_model: fisheye` or `distortion_model: plumb_bob`"
            )
        return self.distortion_model or ("plumb_bob" if self.D1.size < 8 else "rational_polynomial")


def read_opencv(fields: dict[str, Any]) -> Calibration:
    """Read intrinsics, R and T. A rectification stored beside them is worked out anew."""
    stored = _StereoCalibration.model_validate(fields)
    left = Camera(stored.size(), stored.K1, stored.D1, stored.lens())
    right = Camera(stored.size(), stored.K2, stored.D2, stored.lens())
    return left, right, rectification_from_pose(left, right, rigid_pose(stored.R, stored.T))
