"""The input that every network is trained on. Model files depend on it: see docs/formats.md."""

import cv2
import numpy as np

from thermal_stereo_depth.arrays import Array


def normalise_contrast(image: Array) -> Array:
    """Subtract the local mean and divide by the local deviation, so gain and offset drop out.

    Takes and returns float32 HxW. Local statistics keep a hot object from flattening the rest.
    """
    size = image.shape[1], image.shape[0]
    mean = _local_mean(image)
    detail: Array = image - cv2.resize(mean, size)
    deviation = _local_mean(np.abs(detail))
    # The floor keeps flat regions flatter than textured ones. Roots damp the part of outliers
    # in it, and the share of the level stands above float32 rounding on a constant frame.
    floor = 0.25 * np.sqrt(deviation).mean() ** 2 + 1e-5 * np.abs(mean).mean() + 1e-20
    detail *= cv2.resize(1 / (deviation + np.float32(floor)), size)
    return detail


def _local_mean(image: Array) -> Array:
    """Return a Gaussian mean with a sigma of about 10 px, at 1/8 scale."""
    for _ in range(3):  # Halving is OpenCV's fast path.
        image = cv2.resize(image, ((image.shape[1] + 1) // 2, (image.shape[0] + 1) // 2))
    return cv2.GaussianBlur(image, (7, 7), 1.25)
