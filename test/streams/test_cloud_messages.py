from dataclasses import replace

from recordings import LAYOUTS, driver_cloud

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_stereo_depth import ThermalStereoError
from thermal_stereo_depth.streams.cloud_messages import points_of

POINTS = np.ones((2, 5, 3), np.float32)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(height=st.integers(1, 4), width=st.integers(1, 9), padding=st.integers(0, 9))
def test_case_17_every_layout_gives_the_same_points(layout, height, width, padding):
    points = np.random.default_rng(width).normal(0, 30, (height, width, 3)).astype(np.float32)
    points[0, 0] = np.nan
    found = points_of(driver_cloud(points, layout, padding))
    assert np.array_equal(found, points.reshape(-1, 3), equal_nan=True)


def test_an_unset_row_step_and_an_empty_cloud_are_read():
    cloud = driver_cloud(POINTS, "velodyne")
    assert np.array_equal(points_of(replace(cloud, row_step=0)), np.ones((10, 3)))
    assert points_of(replace(cloud, width=0, fields=[])).shape == (0, 3)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda c: replace(c, data=c.data[:-1]), "219 bytes do not hold 5x2 points"),
        (lambda c: replace(c, fields=c.fields[1:]), "needs a float field x"),
        (lambda c: replace(c, fields=[replace(f, datatype=3) for f in c.fields]), "float field"),
        (lambda c: replace(c, fields=[replace(f, offset=20) for f in c.fields]), "outside"),
        (lambda c: replace(c, width=5_000_001), "5000001x2 points are over the limit"),
    ],
)
def test_a_malformed_cloud_is_refused(change, reason):
    with pytest.raises(ThermalStereoError, match=reason):
        points_of(change(driver_cloud(POINTS, "velodyne")))
