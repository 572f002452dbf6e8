"""Projecting LiDAR points into the rectified left view, less those hidden from the camera."""

from collections.abc import Iterable

import cv2
import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.rig import StereoRig

_NEAREST = 0.1  # Metres. LiDARs report a missing return as a point at their origin.
_HIDDEN_BEHIND = 2.0  # Pixels of disparity by which a neighbour must be nearer to hide a point.
_STEEPEST = 1.0  # Disparity per pixel of the steepest surface that is expected, such as the ground.
_STRIP = 8  # Columns pooled to find the scan lines.


def lidar_disparity(clouds: Iterable[Array], rig: StereoRig) -> Array:
    """Return sparse float32 disparity, NaN elsewhere, from a cloud given as ...x3 pieces."""
    disparity = project_points(clouds, rig)
    visible, labels = _visible_points(disparity), np.full_like(disparity, np.nan)
    labels.put(visible, disparity.take(visible))
    return labels


def project_points(clouds: Iterable[Array], rig: StereoRig) -> Array:
    """Return the disparity of the nearest point on each pixel; zero where there is none."""
    if rig.left_from_lidar is None or rig.baseline is None:
        raise ThermalStereoError("projecting LiDAR needs a rig with a baseline and left_from_lidar")
    view = rig.rectification.view
    width, height = view.size
    projection = view.matrix @ rig.rectification.left_transform @ rig.left_from_lidar[:3]
    nearest = np.zeros(height * width, np.float32)
    for cloud in filter(np.size, clouds):
        points = cloud.reshape(-1, 1, 3)
        # Not `@`: its BLAS threads would go on spinning beside the network.
        scaled = cv2.transform(points, projection).reshape(-1, 3)
        with np.errstate(invalid="ignore", over="ignore"):  # Missing returns may be NaN or inf.
            ahead = np.flatnonzero(scaled[:, 2] > _NEAREST)
            x, y, depth = scaled.take(ahead, 0).T
            x, y = np.rint(x / depth), np.rint(y / depth)
            seen = np.flatnonzero((x >= 0) & (x < width) & (y >= 0) & (y < height))
        seen = seen[points.take(ahead[seen], 0).any((1, 2))]
        pixels = y[seen].astype(int) * width + x[seen].astype(int)
        disparity = (rig.disparity_at_one_metre / depth[seen]).astype(np.float32)
        np.maximum.at(nearest, pixels, disparity)
    return nearest.reshape(height, width)


def _visible_points(disparity: Array) -> Array:
    """Return the flat indices of the points, less far ones between or beside a nearer object's.

    The LiDAR looks from elsewhere, so it sees some of what lies behind an object. Such a point has
    a much nearer neighbour. So has a point on the ground, but that one has an equally farther
    neighbour too, which is how a slope is told from a step.
    """
    occupied = disparity > 0
    points, reach = np.flatnonzero(occupied), _scan_line_gap(occupied)
    across = 2 * (reach // 2) + 3
    nearest = cv2.dilate(disparity, np.ones((2 * reach + 1, across), np.uint8))
    # Real scan lines are unevenly spaced, so the farther one is looked for a little further.
    values, others = disparity.take(points), np.full_like(disparity, np.inf)
    others.put(points, values)
    farthest = cv2.erode(others, np.ones((2 * (reach + reach // 3) + 1, across), np.uint8))
    slope = np.clip(values - farthest.take(points), 0, _STEEPEST * reach)
    return points[nearest.take(points) - values <= _HIDDEN_BEHIND + slope]


def _scan_line_gap(occupied: Array) -> int:
    """Return the usual distance in pixels from one scan line to the next."""
    strips = cv2.dilate(occupied.view(np.uint8), np.ones((1, _STRIP), np.uint8))[:, ::_STRIP]
    strip, row = np.nonzero(strips.T)
    gaps = np.diff(row)[np.diff(strip) == 0]
    gaps = gaps[gaps < len(occupied) // 8]  # Longer ones are holes, such as the sky.
    # Weighing gaps by their length discounts the steps that one slanted line makes in a strip.
    return int(np.median(np.repeat(gaps, gaps))) + 1 if gaps.size else 1
