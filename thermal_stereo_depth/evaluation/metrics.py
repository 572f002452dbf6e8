"""How far a disparity map is from its labels."""

import numpy as np

from thermal_stereo_depth.arrays import Array


def scored_pixels(labels: Array) -> Array:
    """Mark the labelled pixels whose match lies inside the right image."""
    match_x = np.arange(labels.shape[1]) - labels
    return (match_x >= 0) & (match_x <= labels.shape[1] - 1)


def disparity_metrics(disparity: Array, valid: Array, labels: Array) -> dict[str, float]:
    """Return the errors of one frame's dense map, its coverage, and the errors of its valid part.

    `epe` is in pixels and the rest in percent. A figure with no pixel behind it is NaN.
    """
    scored = scored_pixels(labels)
    truth, kept = labels[scored], valid[scored]
    error = np.abs(disparity[scored] - truth)
    return {
        "epe": _mean(error),
        **{f"bad{pixels}": 100 * _mean(error > pixels) for pixels in range(1, 6)},
        "d1": 100 * _mean((error > 3) & (error > 0.05 * np.abs(truth))),
        "coverage": 100 * _mean(kept),
        "valid_epe": _mean(error[kept]),
        "valid_bad3": 100 * _mean(error[kept] > 3),
    }


def depth_metrics(
    disparity: Array, kept: Array, labels: Array, at_one_metre: float
) -> dict[str, float]:
    """Return the mean depth error of the kept pixels, in metres and in percent."""
    # Under a pixel from infinity, depth is too large to mean anything.
    kept = kept & (disparity > 0) & (labels >= 1)
    depth, truth = at_one_metre / disparity[kept], at_one_metre / labels[kept]
    error = np.abs(depth - truth)
    return {"depth_mae": _mean(error), "depth_rel": 100 * _mean(error / truth)}


def mean_over_frames(frames: list[dict[str, float]]) -> dict[str, float]:
    """Average each figure over the frames that have it."""
    columns = {name: np.array([frame[name] for frame in frames]) for name in frames[0]}
    return {name: _mean(column[np.isfinite(column)]) for name, column in columns.items()}


def _mean(values: Array) -> float:
    return float(values.mean()) if values.size else float("nan")
