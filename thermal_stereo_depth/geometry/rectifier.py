"""Warping raw images into the rectified views."""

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
        self.size = camera.size
        self.sources = pixel_grid(view.size)  # The raw x and y that each rectified pixel shows.
        self.has_source = np.ones(view.size[::-1], bool)
        same_view = camera.size == view.size and np.allclose(camera.matrix, view.matrix, rtol=1e-7)
        self.moves_pixels = not (same_view and camera.is_pinhole and is_identity(transform))
        if self.moves_pixels:
            x, y = camera.source_pixels(transform, view)
            self.sources, self.has_source = cv2.merge([x, y]), _has_source(x, y, camera.size)

    def __call__(self, image: Array) -> Array:
        """Return the rectified image, of the same element type."""
        self.check_size((image.shape[1], image.shape[0]))
        if not self.moves_pixels:
            return image
        # A black border would be the strongest edge in a faint image, so the rim is repeated.
        return cv2.remap(image, self.sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    def check_size(self, size: tuple[int, int]) -> None:
        """Refuse raw images of another width and height than the calibration's."""
        if size != self.size:
            raise ThermalStereoError(
                f"the images are {size[0]}x{size[1]} and the calibration is for "
                f"{self.size[0]}x{self.size[1]}: calibrate at the size that the cameras send"
            )


class PairRectifier:
    """Rectifies a rig's pairs. Without a rig, pairs of any size are taken to be rectified."""

    def __init__(self, rig: StereoRig | None) -> None:
        self.sides: list[Rectifier] = []
        if rig is not None:
            stereo = rig.rectification
            self.sides = [
                Rectifier(rig.left, stereo.left_transform, stereo.view),
                Rectifier(rig.right, stereo.right_transform, stereo.right_view),
            ]

    def __call__(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Return the rectified pair."""
        return (self.sides[0](left), self.sides[1](right)) if self.sides else (left, right)


def _has_source(x: Array, y: Array, size: tuple[int, int]) -> Array:
    inside = (x > -0.5) & (x < size[0] - 0.5) & (y > -0.5) & (y < size[1] - 0.5)
    # Far from the axis a lens polynomial folds back into the image, and shows a mirrored ghost.
    (x_down, x_across), (y_down, y_across) = np.gradient(x), np.gradient(y)
    unfolded = (x_across * y_down > x_down * y_across) & (x_across + y_down > 0)
    return inside & unfolded
