"""Warping raw images into the rectified views."""

from functools import lru_cache

import cv2
import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.camera import Camera, pixel_grid
from thermal_stereo_depth.geometry.rectification import is_identity
from thermal_stereo_depth.geometry.rig import StereoRig


class Rectifier:
    """One camera's map, computed once. `has_source` marks the pixels that the camera really saw."""

    def __init__(self, camera: Camera, transform: Array, view: Camera) -> None:
        self._size = camera.size
        self._maps: tuple[Array, Array] | None = None
        self.has_source = np.ones(view.size[::-1], bool)
        same_view = camera.size == view.size and np.allclose(camera.matrix, view.matrix, rtol=1e-7)
        if not (same_view and camera.is_pinhole and is_identity(transform)):
            self._maps = camera.source_pixels(transform, view)
            self.has_source = _has_source(*self._maps, camera.size)

    def __call__(self, image: Array) -> Array:
        """Return the rectified image, of the same element type."""
        if image.shape[::-1] != self._size:
            raise ThermalStereoError(
                f"the images are {image.shape[1]}x{image.shape[0]} and the calibration is for "
                f"{self._size[0]}x{self._size[1]}: calibrate at the size that the cameras send"
            )
        if self._maps is None:
            return image
        # A black border would be the strongest edge in a faint image, so the rim is repeated.
        return cv2.remap(image, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


class PairRectifier:
    """Rectifies a rig's pairs. Without a rig, pairs of any size are taken to be rectified."""

    def __init__(self, rig: StereoRig | None) -> None:
        self._sides: tuple[Rectifier, Rectifier] | None = None
        if rig is not None:
            stereo = rig.rectification
            self._sides = (
                Rectifier(rig.left, stereo.left_transform, stereo.view),
                Rectifier(rig.right, stereo.right_transform, stereo.right_view),
            )

    def __call__(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Return the rectified pair."""
        if self._sides is None:
            return left, right
        return self._sides[0](left), self._sides[1](right)

    def seen_by_both(self, disparity: Array) -> Array:
        """Mark the pixels that have a source, and whose match in the right view has one too."""
        x, y = _coordinates(*disparity.shape)
        match_x = x - disparity
        if self._sides is None:
            return (match_x > -0.5) & (match_x < disparity.shape[1] - 0.5)
        left, right = (side.has_source for side in self._sides)
        return left & cv2.remap(right.view(np.uint8), match_x, y, cv2.INTER_NEAREST).view(bool)


@lru_cache(4)
def _coordinates(height: int, width: int) -> tuple[Array, Array]:
    x, y = cv2.split(pixel_grid((width, height)))
    return x, y


def _has_source(x: Array, y: Array, size: tuple[int, int]) -> Array:
    inside = (x > -0.5) & (x < size[0] - 0.5) & (y > -0.5) & (y < size[1] - 0.5)
    # Far from the axis a lens polynomial folds back into the image, and shows a mirrored ghost.
    (x_down, x_across), (y_down, y_across) = np.gradient(x), np.gradient(y)
    unfolded = (x_across * y_down > x_down * y_across) & (x_across + y_down > 0)
    return inside & unfolded
