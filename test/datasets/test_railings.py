import numpy as np
import pytest

from thermal_stereo_depth.datasets.samples import LabelledPair
from thermal_stereo_depth.datasets.simulated.railings import with_railing


@pytest.mark.parametrize("seed", range(12))
def test_a_railings_labels_point_at_its_bars_in_the_right_view(seed):
    flat = np.full((96, 320), 288, np.float32)
    scene = LabelledPair(flat, flat, np.zeros_like(flat), np.zeros(flat.shape, bool))
    pair, x = with_railing(scene, 64, np.random.default_rng(seed)), np.arange(320)
    covered = (pair.disparity != 0) & (x - pair.disparity > 0) & (x - pair.disparity < 319)

    def mismatch(shift):
        rows = zip(pair.disparity, pair.right, strict=True)
        matched = np.array([np.interp(x - labels - shift, x, row) for labels, row in rows])
        return np.abs(matched - pair.left)[covered].mean()

    assert mismatch(0) < 0.6 * min(mismatch(-1), mismatch(1))
