"""What the estimator returns, and the limits that decide which of its pixels are valid."""

from dataclasses import dataclass

from pydantic import Field, model_validator

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import Setting
from thermal_stereo_depth.geometry.rig import StereoRig
from thermal_stereo_depth.geometry.triangulation import points_from_depth

CONFIDENT = 0.8


class Limits(Setting):
    """A pixel outside these is invalid."""

    confidence_threshold: float = Field(
        default=CONFIDENT, ge=0.0, le=1.0, description="Pixels with less confidence are invalid."
    )
    min_depth: float = Field(
        default=0.0, ge=0.0, le=1e6, description="Nearer pixels are invalid, in metres."
    )
    max_depth: float = Field(
        default=1000.0, ge=0.01, le=1e6, description="Farther pixels are invalid, in metres."
    )
    max_misalignment: float = Field(
        default=2.0,
        ge=0.5,
        le=100.0,
        description="A pair whose rows lie more pixels apart is invalid as a whole.",
    )

    @model_validator(mode="after")
    def _check_order(self) -> "Limits":
        if self.min_depth >= self.max_depth:
            raise ThermalStereoError(
                f"min_depth {self.min_depth:g} must be below max_depth {self.max_depth:g}"
            )
        return self


@dataclass(frozen=True, eq=False)
class DepthResult:
    """HxW maps in the rectified left view."""

    image: Array  # float32, in the input's units.
    disparity: Array  # float32 pixels, dense.
    confidence: Array  # float32, 0 to 1.
    valid: Array
    depth: Array | None  # float32 metres, NaN where not valid; None without a metric scale.
    rig: StereoRig | None
    misalignment: float  # Pixels by which right rows lie below left ones; NaN if unclear.
    warning: str = ""  # What seems wrong with the rig, and the remedy.

    @property
    def has_depth(self) -> bool:
        """Whether there is a rig with a metric scale."""
        return self.depth is not None

    def points(self, stride: int = 1) -> Array:
        """Return float32 HxWx3 metres in the rectified left frame, NaN where not valid."""
        if self.rig is None or self.depth is None:
            raise ThermalStereoError("points need a metric scale: give a calibrated rig")
        return points_from_depth(self.depth, self.rig.rectification.view, stride)
