"""Judging a result as a whole. A faulty rig gives wrong matches that each look right."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from statistics import median_low

import numpy as np

from thermal_stereo_depth.result import DepthResult, Limits

OUT_OF_LINE = 1.0  # Pixels.
_BLIND, _SPARSE = 0.002, 0.3  # Shares of the image that are confident.
_SWAP_FACTOR, _SWAP_MARGIN = 1.5, 0.02


def judged(result: DepthResult, limits: Limits, swapped: Callable[[], DepthResult]) -> DepthResult:
    """Name a fault of the rig, and withhold what it spoils. `swapped` matches the other way."""
    share, offset = _confident_share(result, limits), abs(result.misalignment)
    clearly_more = _SWAP_FACTOR * share + _SWAP_MARGIN
    # Only a sparse result is worth the cost of a second match.
    if _BLIND < share < _SPARSE and _confident_share(swapped(), limits) > clearly_more:
        return _withheld(
            result, "Left and right are swapped, so there is no depth: exchange the two inputs."
        )
    if share <= _BLIND:
        result = replace(
            result,
            warning="Almost nothing matches. If the scene has contrast, check that both lenses are "
            "clear, that left and right are not swapped, and the calibration.",
        )
    fault = f"The rig is {offset:.1f} px out of vertical alignment"
    if offset > limits.max_misalignment:
        advice = "calibrate it again, and check that left and right are not swapped."
        return _withheld(result, f"{fault}, past max_misalignment, so there is no depth: {advice}")
    if offset > OUT_OF_LINE and not result.warning:
        return replace(
            result, warning=f"{fault}, which makes depth less exact: calibrate it again."
        )
    return result


def summarised(warnings: list[str]) -> list[str]:
    """Return a sentence for each kind among many results' warnings, the commonest first."""
    kinds = defaultdict(list)
    for warning in filter(None, warnings):
        kinds[re.sub(r"[\d.]", "", warning)].append(warning)
    return [
        f"In {len(alike)} of {len(warnings)} pairs: {median_low(alike)}"
        for alike in sorted(kinds.values(), key=len, reverse=True)
    ]


def _confident_share(result: DepthResult, limits: Limits) -> float:
    sample = result.confidence[::8, ::8]
    return np.count_nonzero(sample >= limits.confidence_threshold) / sample.size


def _withheld(result: DepthResult, warning: str) -> DepthResult:
    return replace(
        result,
        confidence=np.zeros_like(result.confidence),
        valid=np.zeros_like(result.valid),
        depth=None if result.depth is None else np.full_like(result.depth, np.nan),
        warning=warning,
    )
