"""What the estimator needs of a runtime."""

from typing import Protocol

from thermal_stereo_depth.arrays import Array


class Runtime(Protocol):
    """Runs one model over one search, on images of any size."""

    name: str
    warm_up_calls: int  # How many calls on a new size come before it is at full speed.

    def __call__(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Return new float32 HxW disparity and confidence for normalised float32 HxW images."""
