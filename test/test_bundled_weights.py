"""The bundled model against measured and model-labelled disparity."""

import pytest

from thermal_stereo_depth import DepthEstimator
from thermal_stereo_depth.datasets.folder import image_pairs, read_label
from thermal_stereo_depth.evaluation.metrics import disparity_metrics, mean_over_frames
from thermal_stereo_depth.images import read_image
from thermal_stereo_depth.simulation.drive import Drive, simulated_rig


@pytest.mark.parametrize(
    ("name", "start", "most_over_3_px"),
    [
        ("middlebury", 0, 5.2),
        ("middlebury_degraded", 0, 10.6),
        ("thermal_ms2", 0, 1),
        ("thermal_cats", -40, 1),
    ],
)
def test_real_pairs(data, bundled, name, start, most_over_3_px):
    estimator, scores = DepthEstimator(model=bundled, min_disparity=start), []
    for stem, paths in image_pairs(data / name / "left", data / name / "right").items():
        result = estimator(*map(read_image, paths))
        [label] = (data / name / "disparity").glob(f"{stem}.*")
        scores.append(disparity_metrics(result.disparity, result.valid, read_label(label)))
    score = mean_over_frames(scores)
    print(name, {figure: round(value, 2) for figure, value in score.items()})
    assert score["bad3"] <= most_over_3_px
    assert score["coverage"] >= 80
    assert score["valid_bad3"] <= 3.5


def test_simulated_drives(bundled):
    estimator, scores = DepthEstimator(simulated_rig(), bundled), []
    for seed in (11, 12, 13):
        drive = Drive(estimator.rig, frames=1, seed=seed)
        result = estimator(*drive.images(0))
        scores.append(disparity_metrics(result.disparity, result.valid, drive.disparity(0)))
    score = mean_over_frames(scores)
    assert score["bad3"] < 5
    assert score["coverage"] > 80
    assert score["valid_bad3"] < 1.5
