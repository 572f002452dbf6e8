"""Which camera_info may be used, and when."""

from dataclasses import replace

from synthetic import BASELINE, FOCAL, camera_info_fields, parallel_rig

import pytest

from thermal_stereo_depth import StereoRig, ThermalStereoError
from thermal_stereo_depth.bags.messages import MESSAGES
from thermal_stereo_depth.geometry.formats.camera_info import read_camera_infos
from thermal_stereo_depth.streams.camera_infos import InfoPair, refuse_second_rectification

OLD = MESSAGES.camera_infos(parallel_rig(), None, None)
NEW = [replace(info, d=info.d + 0.1) for info in OLD]


def is_pair(found, left, right):
    return found[0] is left and found[1] is right


@pytest.fixture
def infos():
    pair = InfoPair()
    assert pair.add(0, OLD[0], 0)
    assert pair.take_new(5) is None
    assert pair.add(1, OLD[1], 5)
    assert is_pair(pair.take_new(5), *OLD)
    return pair


def test_a_repeated_camera_info_changes_nothing(infos):
    assert not infos.add(0, replace(OLD[0]), 10)
    assert infos.take_new(20) is None


def test_an_empty_camera_info_replaces_no_other_even_during_a_change(infos):
    infos.add(0, NEW[0], 10)
    assert not infos.add(1, replace(OLD[1], k=0 * OLD[1].k), 10.1)
    assert is_pair(infos.take_new(12), NEW[0], OLD[1])


def test_half_of_a_new_calibration_waits_for_the_other(infos):
    infos.add(0, NEW[0], 10)
    infos.add(1, OLD[1], 10.1)
    assert infos.take_new(10.5) is None
    infos.add(1, NEW[1], 10.6)
    assert is_pair(infos.take_new(10.6), *NEW)


def test_a_change_to_one_camera_alone_is_taken_after_a_second(infos):
    infos.add(1, NEW[1], 10)
    assert is_pair(infos.take_new(11.1), OLD[0], NEW[1])


@pytest.mark.parametrize("side", [0, 1])
def test_rectified_images_are_not_zoomed_again(side):
    fields = [camera_info_fields(), camera_info_fields(cx=164.0, tx=-FOCAL * BASELINE)]
    topics = "/left/image_rect", "/right/image_rect"
    refuse_second_rectification(StereoRig(*read_camera_infos(*fields)), topics, "a file")
    fields[side]["camera_matrix"]["data"][0] *= 1.1
    with pytest.raises(ThermalStereoError, match=f"{topics[side]} is already rectified"):
        refuse_second_rectification(StereoRig(*read_camera_infos(*fields)), topics, "a file")
