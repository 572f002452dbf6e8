"""The one pipeline: rectify, normalise, match, mask, triangulate."""

import logging
from pathlib import Path

import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.rectifier import PairRectifier
from thermal_stereo_depth.geometry.rig import StereoRig
from thermal_stereo_depth.images import grey_pair
from thermal_stereo_depth.networks.model_file import Model
from thermal_stereo_depth.networks.normalisation import normalise_contrast
from thermal_stereo_depth.result import DepthResult, Limits
from thermal_stereo_depth.runtimes.choice import choose_runtime


class DepthEstimator:
    """Turns pairs of thermal images into disparity and depth. See docs/python-api.md."""

    def __init__(
        self,
        rig: StereoRig | None = None,
        model: str | Path | Model | None = None,
        device: str = "auto",
        min_disparity: int | None = None,
        disparity_range: int | None = None,
        *,
        limits: Limits | None = None,
    ) -> None:
        if not isinstance(rig, StereoRig | None):
            raise ThermalStereoError(f"{rig!r} is no rig: read a calibration with StereoRig.load")
        model = model if isinstance(model, Model) else Model.load(model)
        if min_disparity is None and rig is not None and rig.baseline is not None:
            min_disparity = 0  # Rectification puts infinity there.
        self.rig = rig
        self.limits = limits or Limits()
        self.search = model.description.search(min_disparity, disparity_range)
        self._rectifier = PairRectifier(rig)
        self._runtime = choose_runtime(device)(model, self.search)
        self.summary = f"{model.description.network} on {self._runtime.name}, {self.search}"
        logging.getLogger(__name__).info("%s", self.summary)

    def __call__(self, left: Array, right: Array) -> DepthResult:
        """Estimate from two images as the cameras gave them."""
        left, right = self._rectifier(*grey_pair(left, right))
        disparity, confidence = self._runtime(normalise_contrast(left), normalise_contrast(right))
        limits = self.limits
        valid = (
            (confidence >= limits.confidence_threshold)
            & self._within(limits, disparity)
            & self._rectifier.seen_by_both(disparity)
        )
        np.maximum(disparity, self.search.start, out=disparity)
        return DepthResult(left, disparity, confidence, valid, self.rig)

    def warm_up(self) -> None:
        """Do now the compiling that would otherwise delay the rig's first pair."""
        if self.rig is not None:
            blank = np.zeros(self.rig.left.size[::-1], np.uint8)
            for _ in range(self._runtime.warm_up_calls):
                self(blank, blank)

    def _within(self, limits: Limits, disparity: Array) -> Array:
        """Mark the disparities inside both the search and the depth limits."""
        # The slack keeps noise from cutting holes in a surface right at the start.
        least, most = self.search.start - 0.5, float(self.search.stop)
        if self.rig is not None and self.rig.baseline is not None:
            at_one_metre = self.rig.focal_length * self.rig.baseline
            least = max(least, at_one_metre / limits.max_depth)
            most = min(most, at_one_metre / limits.min_depth) if limits.min_depth else most
        return (disparity >= least) & (disparity <= most)
