import numpy as np
import pytest

from thermal_stereo_depth.evaluation.metrics import disparity_metrics, mean_over_frames


def test_figures_worked_out_by_hand():
    labels, disparity = np.full((2, 1, 200), np.nan)
    labels[0, [5, 10, 20, 30, 150, 199]] = [9, 0, -4, 10, 100, -3]  # The outer two leave the frame.
    disparity[0, [5, 10, 20, 30, 150, 199]] = [50, 0.5, -2.5, 14, 104, 50]
    valid = np.arange(200)[None] < 100
    assert disparity_metrics(disparity, valid, labels) == pytest.approx(
        {"epe": 2.5, "bad1": 75, "bad2": 50, "bad3": 50, "bad4": 0, "bad5": 0, "d1": 25}
        | {"coverage": 75, "valid_epe": 2, "valid_bad3": 100 / 3}
    )


def test_a_frame_without_valid_pixels_is_not_counted_as_perfect():
    labels = np.zeros((2, 2))
    frames = [
        disparity_metrics(labels + 4, np.full((2, 2), valid), labels) for valid in (True, False)
    ]
    mean = mean_over_frames(frames)
    assert (mean["coverage"], mean["valid_bad3"]) == (50, 100)
