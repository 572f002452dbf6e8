"""Running the pipeline, and SGBM beside it, over labelled pairs."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.datasets.samples import Sample
from thermal_stereo_depth.estimator import DepthEstimator
from thermal_stereo_depth.evaluation.metrics import (
    depth_metrics,
    disparity_metrics,
    mean_over_frames,
    scored_pixels,
)
from thermal_stereo_depth.evaluation.sgbm import Sgbm, tuned_sgbm
from thermal_stereo_depth.progress import with_progress

Item = TypeVar("Item")
_TUNING_PAIRS = 4


@dataclass(frozen=True)
class Scores:
    """Each frame's figures, for the model and for SGBM."""

    samples: list[Sample]
    model: list[dict[str, float]]
    sgbm: list[dict[str, float]]
    baseline: Sgbm

    def means(self) -> dict[str, dict[str, float]]:
        """Return the means over frames of both."""
        return {"model": mean_over_frames(self.model), "sgbm": mean_over_frames(self.sgbm)}


def score(estimator: DepthEstimator, samples: list[Sample]) -> Scores:
    """Score both on rectified samples. SGBM is first tuned on a few of these same samples."""
    tuning = [sample.load() for sample in spread(samples, _TUNING_PAIRS)]
    scores = Scores(samples, [], [], tuned_sgbm(tuning, estimator.search))
    for sample in with_progress(samples, "Scoring"):
        pair = sample.load()
        result = estimator(pair.left, pair.right)
        scores.model.append(_figures(result.disparity, result.valid, pair.disparity, sample))
        scores.sgbm.append(
            _figures(*scores.baseline(pair.left, pair.right), pair.disparity, sample)
        )
    return scores


def mean_epe(estimator: DepthEstimator, samples: list[Sample]) -> float:
    """Return the model's end-point error alone."""
    frames = []
    for pair in (sample.load() for sample in samples):
        result = estimator(pair.left, pair.right)
        frames.append(disparity_metrics(result.disparity, result.valid, pair.disparity))
    return mean_over_frames(frames)["epe"]


def spread(items: list[Item], most: int) -> list[Item]:
    """Return up to `most` items, evenly spaced from the first to the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _figures(disparity: Array, valid: Array, labels: Array, sample: Sample) -> dict[str, float]:
    figures = disparity_metrics(disparity, valid, labels)
    if sample.rig is not None and sample.rig.baseline is not None:
        infinity = sample.rig.rectification.infinity_disparity
        at_one_metre = sample.rig.focal_length * sample.rig.baseline
        figures |= depth_metrics(
            disparity - infinity, valid & scored_pixels(labels), labels - infinity, at_one_metre
        )
    return figures
