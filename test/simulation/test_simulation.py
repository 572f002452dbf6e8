from synthetic import distance_to_solids

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_stereo_depth.datasets.simulated.crops import SimulatedCrops, occluded
from thermal_stereo_depth.geometry.camera import Camera, pinhole_matrix, pixel_grid
from thermal_stereo_depth.geometry.poses import rigid_pose, rotation_from_vector
from thermal_stereo_depth.geometry.rectifier import PairRectifier
from thermal_stereo_depth.networks.normalisation import normalise_contrast
from thermal_stereo_depth.simulation.drive import Drive, simulated_rig
from thermal_stereo_depth.simulation.raycast import Scene
from thermal_stereo_depth.simulation.sensor import Sensor
from thermal_stereo_depth.simulation.solids import Solid, Surface
from thermal_stereo_depth.simulation.views import CameraView

SURFACE = Surface(temperature=290, contrast=1, texture=0, texel=0.01)
VIEW = CameraView(Camera((64, 48), pinhole_matrix(60, 60, 32, 24)))


def mismatch(left, right, disparity):
    """How unlike the left image the right one is, once warped by a disparity."""
    x, y = cv2.split(pixel_grid(left.shape[::-1]))
    left, right = (normalise_contrast(image.astype(np.float32)) for image in (left, right))
    warped = cv2.remap(right, x - np.nan_to_num(disparity), y, cv2.INTER_LINEAR)
    return np.abs(left - warped)[x - disparity > 2].mean()


@given(
    st.sampled_from(["box", "ellipsoid", "cylinder"]),
    st.tuples(*[st.floats(0.3, 1.2)] * 3),
    st.tuples(*[st.floats(-2, 2)] * 3),
)
def test_rays_stop_on_the_near_surface(shape, half_size, turn):
    solid = Solid(
        shape, np.array([0, 0, 4.0]), np.array(half_size), SURFACE, rotation_from_vector(turn)
    )
    depth = VIEW.depth(Scene([solid], np.zeros(3)), np.eye(4))
    hit = np.isfinite(depth)
    points = VIEW.camera.rays(pixel_grid((64, 48)))[hit] * depth[hit, None]
    assert depth[24, 32] < 4
    assert not hit[0, 0]
    assert distance_to_solids(points, [solid]).max() < 1e-4


def test_ground_depth_follows_the_horizon_formula():
    ground = Solid("box", np.array([0, 1.0, 0]), np.array([600, 1.0, 600]), SURFACE)
    depth = VIEW.depth(Scene([ground], np.zeros(3)), rigid_pose(np.eye(3), [0, -1.5, 0]))
    assert np.isinf(depth[:25]).all()
    assert np.allclose(depth[25:], 60 * 1.5 / np.arange(1, 24)[:, None], rtol=1e-4)


def test_raw_frames_rectify_to_the_exact_disparity():
    drive = Drive(simulated_rig((320, 256)), frames=4, seed=2)
    pair, truth = PairRectifier(drive.rig)(*drive.images(3)), drive.disparity(3)
    errors = [mismatch(*pair, truth + offset) for offset in (-0.5, 0, 0.5)]
    assert np.argmin(errors) == 1


def test_lidar_points_lie_on_the_solids():
    drive = Drive(simulated_rig((320, 256)), frames=4, seed=2)
    scan = drive.scan(3)
    points = scan[np.isfinite(scan[..., 0])][::20]
    pose = drive.world_from_left(3) @ drive.rig.left_from_lidar
    assert scan.shape == (64, 2048, 3)
    assert np.nanmedian(scan[-1, :, 2]) == pytest.approx(-1.8, abs=0.15), "the ground is below"
    assert (
        distance_to_solids(points @ pose[:3, :3].T + pose[:3, 3], drive.scene.solids).max() < 2e-3
    )


def test_training_crops_match_their_labels_and_repeat():
    crops, again = (SimulatedCrops((192, 96), 64, pool=6, reuse=2, seed=5) for _ in range(2))
    pairs = [pair for index in range(16) if not (pair := crops.crop(index)).unmeasurable.all()]
    errors = [
        sum(mismatch(p.left, p.right, p.disparity + offset) for p in pairs)
        for offset in (-0.5, 0, 0.5)
    ]
    assert np.argmin(errors) == 1
    assert np.array_equal(again.crop(9).right, crops.crop(9).right)


def test_sensor_gain_noise_and_fixed_columns():
    sensor = Sensor(pixel_noise=0.1, column_noise=0.2, row_noise=0, shading=0, mottle=0)
    rng = np.random.default_rng(0)
    first, second = (
        sensor.capture(np.full((200, 300), 298, np.float32), rng) * 1.0 for _ in range(2)
    )
    assert first.mean() == pytest.approx(3700 + 10 * 40, abs=2)
    assert (first - second).std() == pytest.approx(4 * 2**0.5, rel=0.03)
    assert np.corrcoef(first.mean(0), second.mean(0))[0, 1] > 0.99


def test_a_pole_hides_only_the_strip_that_the_right_camera_loses():
    disparity = np.full((2, 200), 5, np.float32)
    disparity[:, 100:110] = 40
    assert np.flatnonzero(occluded(disparity)[1]).tolist() == list(range(65, 75))
