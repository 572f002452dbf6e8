"""How far apart the rows of a rectified pair lie, measured on every pair from a few columns."""

import math

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.geometry.peaks import peak_position

_REACH = 24  # Rows, up and down.
_SMOOTHED_SLOPE = np.array([[-1], [-4], [-5], [0], [5], [4], [1]], np.float32)
_STRONGEST_EDGE = 4.0  # Times the mean, so that one hot object does not decide alone.
_LEAST_CORRELATION = 0.25
_LEAST_SHARE_OF_BEST = 0.7
_PENALTY_PER_ROW = 0.01  # Of like peaks, as on a fence, the nearest to zero wins.


def matched_columns(pair: Tensor, disparity: Tensor, count: int = 32) -> Tensor:
    """Return 2 x H x count: columns of the left image, and their matches in the right one."""
    width = disparity.size(1)
    x = ((torch.arange(count, device=pair.device) + 0.5) * (width / count)).long()
    match_x = (x.float() + 0.5 - disparity.index_select(1, x)).long().clamp(0, width - 1)
    return torch.stack([pair[0, 0].index_select(1, x), pair[1, 0].gather(1, match_x)])


def misalignment(columns: Array) -> float:
    """Return how many pixels below the left rows the right ones lie; NaN if that is unclear.

    A rolled camera moves the image's halves opposite ways, so this is the worse half's figure.
    """
    reach = min(_REACH, columns.shape[1] // 6)
    left, right = map(_edges, columns)
    curves = _correlations(left[:, reach:-reach], right)
    peaks = [_peak(curve, reach) for curve in curves]
    least = max(_LEAST_CORRELATION, *(_LEAST_SHARE_OF_BEST * height for _, height in peaks))
    return max((shift for shift, height in peaks if height >= least), key=abs, default=math.nan)


def _peak(curve: Array, reach: int) -> tuple[float, float]:
    """Return the shift and the height of the best peak."""
    is_peak = np.pad((curve[1:-1] >= curve[:-2]) & (curve[1:-1] > curve[2:]), 1)
    merits = is_peak * curve * (1 - _PENALTY_PER_ROW * np.abs(np.arange(-reach, reach + 1)))
    best = int(merits.argmax())
    if merits[best] <= 0:
        return math.nan, 0.0
    return best - 1 - reach + peak_position(curve[best - 1 : best + 2]), float(curve[best])


def _edges(columns: Array) -> Array:
    """Return the vertical slopes, as 2 x H x N/2: the image's left half and its right half."""
    # Taking out the level first keeps rounding from making edges in a constant frame.
    slopes = cv2.filter2D(columns - columns[0], -1, _SMOOTHED_SLOPE)
    slopes /= np.abs(slopes).mean() or 1
    halves = slopes.reshape(len(slopes), 2, -1).swapaxes(0, 1)
    return np.clip(halves, -_STRONGEST_EDGE, _STRONGEST_EDGE, order="C")


def _correlations(templates: Array, targets: Array) -> Array:
    """Return, for each half, the normalised correlation at each shift of whole rows."""
    row, templates, targets = targets.shape[2], templates.reshape(2, -1), targets.reshape(2, -1)
    windows = sliding_window_view(targets, templates.shape[1], axis=1)[:, ::row]
    energies = np.square(templates).sum(1) * np.square(targets).mean(1) * templates.shape[1]
    return np.einsum("hsn,hn->hs", windows, templates) / np.sqrt(energies + 1e-9)[:, None]
