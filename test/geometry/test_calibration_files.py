import os
import pickle

from synthetic import BASELINE, FOCAL, camera_info_fields

import cv2
import numpy as np
import pytest
import yaml

from thermal_stereo_depth import StereoRig, ThermalStereoError
from thermal_stereo_depth.simulation.drive import simulated_rig

MATRIX = np.array([[500.0, 0, 320], [0, 501, 250], [0, 0, 1]])
TURN = cv2.Rodrigues(np.array([0.01, -0.03, 0.005]))[0]
SHIFT = np.array([-0.3, 0.004, 0.01])

# Written by the first release. It must open for ever.
RIG_FILE_1 = """
thermal_stereo_rig: 1
left: &camera
  size: [640, 512]
  matrix: [[500, 0, 320], [0, 500, 256], [0, 0, 1]]
  distortion: [-0.3, 1e-05, 0, 0, 0]
  lens: plumb_bob
right: *camera
rectification:
  size: [640, 512]
  matrix: [[450, 0, 320], [0, 450, 256], [0, 0, 1]]
  left_transform: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
  right_transform: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
  baseline: 0.3
left_from_lidar: [[0, -1, 0, 0.1], [0, 0, -1, -0.2], [1, 0, 0, 0], [0, 0, 0, 1]]
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(*documents):
        paths = [tmp_path / f"{index}.yaml" for index in range(len(documents))]
        for path, document in zip(paths, documents, strict=True):
            text = yaml.safe_dump(document) if isinstance(document, dict) else document
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return StereoRig.load(*paths)

    return write_and_load


def opencv_text(**entries):
    storage = cv2.FileStorage(".yaml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in entries.items():
        storage.write(name, value)
    return storage.releaseAndGetString()


def camchain(model="radtan", shift=SHIFT):
    camera = {
        "camera_model": "pinhole",
        "intrinsics": [500, 501, 320, 250],
        "distortion_model": model,
        "distortion_coeffs": [-0.1, 0.01, 0, 0],
        "resolution": [640, 512],
    }
    pose = np.vstack([np.column_stack([TURN, shift]), [0, 0, 0, 1]])
    return {"cam0": camera, "cam1": {**camera, "T_cn_cnm1": pose.tolist()}}


@pytest.mark.parametrize(
    ("names", "baseline"),
    [
        (["kalibr_left_right"], 0.501),
        (["kalibr_scalar_baseline"], 0.246),
        (["mixed_left", "mixed_right"], 0.335),
    ],
)
def test_real_files_give_their_baseline(data, names, baseline):
    rig = StereoRig.load(*(data / "calibration" / f"{name}.yaml" for name in names))
    assert rig.baseline == pytest.approx(baseline, abs=5e-4)


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (["no_baseline_left", "no_baseline_right"], "baseline is zero"),
        (["mixed_right", "mixed_left"], "swapped"),
    ],
)
def test_real_files_are_refused_by_name(data, names, reason):
    with pytest.raises(ThermalStereoError, match=f"{names[0]}.*{reason}"):
        StereoRig.load(*(data / "calibration" / f"{name}.yaml" for name in names))


def test_ms2_calibration(data):
    rig = StereoRig.load(data / "thermal_ms2" / "calib.npy")
    assert rig.baseline == pytest.approx(0.3039, abs=1e-4)
    assert rig.focal_length == pytest.approx(387.787, abs=1e-3)
    assert rig.rectification.view.matrix[:2, 2] == pytest.approx([300.820, 151.626], abs=1e-3)


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.save(tmp_path / "calib.npy", np.array({"K_thrL": MakesFolder()}))
    with pytest.raises(ThermalStereoError, match="not an MS2 calibration"):
        StereoRig.load(tmp_path / "calib.npy")
    assert not (tmp_path / "ran").exists()
    pickle.loads(pickle.dumps(MakesFolder()))
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("model", "lens"), [("radtan", "plumb_bob"), ("equidistant", "equidistant")]
)
def test_camchain(load, model, lens):
    rig = load(camchain(model))
    assert rig.baseline == pytest.approx(np.linalg.norm(SHIFT))
    assert rig.right.lens == lens
    assert np.array_equal(rig.right.matrix, MATRIX)


def test_opencv_files_whole_or_split(load):
    distortion = np.array([[-0.2, 0.05, 0, 0, 0, 0.01, 0, 0]])
    intrinsics = {"M1": MATRIX, "D1": distortion, "M2": MATRIX, "D2": distortion}
    extrinsics = {"R": TURN, "T": SHIFT[:, None], "image_width": 640, "image_height": 512}
    for rig in (
        load(opencv_text(**intrinsics, **extrinsics)),
        load(opencv_text(**intrinsics), opencv_text(**extrinsics)),
    ):
        assert rig.baseline == pytest.approx(np.linalg.norm(SHIFT))
        assert rig.left.lens == "rational_polynomial"
        assert np.allclose(
            rig.rectification.right_transform.T @ rig.rectification.left_transform, TURN
        )


def test_opencv_files_that_leave_something_open_are_refused(load):
    four = np.array([[-0.1, 0.01, 0, 0]])
    text = opencv_text(K1=MATRIX, D1=four, K2=MATRIX, D2=four, R=TURN, T=SHIFT[:, None])
    with pytest.raises(ThermalStereoError, match="image_width"):
        load(text)
    text += "imageSize: [640, 512]\n"
    with pytest.raises(ThermalStereoError, match="two lens models"):
        load(text)
    assert load(text + "distortion_model: fisheye\n").left.lens == "equidistant"


def test_camera_info_measures_between_the_two_projections(load):
    rig = load(camera_info_fields(tx=24.0), camera_info_fields(tx=24.0 - FOCAL * BASELINE))
    assert (rig.baseline, rig.focal_length) == pytest.approx((BASELINE, FOCAL))


@pytest.mark.parametrize(
    ("right", "reason"),
    [
        (camera_info_fields(), "baseline is zero.*calibrate the pair"),
        (camera_info_fields(tx=100.0), "swapped.*Exchange"),
        (camera_info_fields(tx=-100_000.0), "millimetres.*in metres"),
        (camera_info_fields(tx=-0.25), "Tx = -fx times"),
        (camera_info_fields(ty=-100.0), "vertical.*side by side"),
        (camera_info_fields() | {"camera_matrix": [0] * 9}, "empty.*calibrate"),
        (camera_info_fields(tx=-100.0, size=(640, 512)), "320x240 and 640x512"),
        (camera_info_fields(tx=-100.0) | {"rectification_matrix": [0] * 9}, "not a rotation"),
        (camera_info_fields() | {"projection_matrix": [1, 2]}, "projection_matrix.*12 finite"),
        (camera_info_fields() | {"distortion_model": "fov"}, "distortion_model"),
    ],
)
def test_case_06_each_broken_camera_info_has_its_own_refusal(load, right, reason):
    with pytest.raises(ThermalStereoError, match=reason):
        load(camera_info_fields(), right)


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (camchain(shift=-SHIFT), "swapped"),
        (camchain(shift=1000 * SHIFT), "millimetres"),
        (camchain(shift=[0, -0.3, 0]), "vertical"),
        (camchain(shift=[0, 0, 0]), "zero"),
        (camchain() | {"cam2": {}}, "more than two"),
        (camera_info_fields(), "one camera"),
        ("name: value", "not a known calibration"),
        ("", "expected YAML"),
        ("a: [1", "not valid YAML"),
        (b"\x89PNG\r\n\x1a\n\xff", "not valid YAML"),
        (b" " * (2 << 20), "too large"),
        (RIG_FILE_1.replace("rig: 1", "rig: 2"), "version 2.*upgrade"),
        (RIG_FILE_1.replace("baseline", "basline"), "basline"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals_are_one_line_that_names_the_file(load, document, reason):
    with pytest.raises(ThermalStereoError, match=rf"^[^\n]*0\.yaml: [^\n]*{reason}[^\n]*$"):
        load(document)


@pytest.mark.parametrize(
    ("clean", "typed", "reason"),
    [
        (
            "[[500, 0, 320], [0, 500, 256], [0, 0, 1]]",
            "[500, 0, 0, 0, 500, 0, 320, 256, 1]",
            "transposed",
        ),
        (
            "0.1], [0, 0, -1, -0.2], [1, 0, 0, 0], [0, 0,",
            "0], [0, 0, -1, 0], [1, 0, 0, 0], [0.1, -0.2,",
            "transposed",
        ),
        ("[-0.3, 1e-05, 0, 0, 0]", "[-0,3, 0,01, 0,001, 0,002]", "points, not commas"),
        ("[-0.3, 1e-05, 0, 0, 0]", "[-0,3, 0, 0, 0]", "points, not commas"),
    ],
)
def test_slips_that_would_load_as_another_rig(load, clean, typed, reason):
    with pytest.raises(ThermalStereoError, match=reason):
        load(RIG_FILE_1.replace(clean, typed))


def test_missing_file(tmp_path):
    with pytest.raises(ThermalStereoError, match=r"absent\.yaml: No such file"):
        StereoRig.load(tmp_path / "absent.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rig_file_version_1_as_editors_save_it(load, encoding):
    rig = load(RIG_FILE_1.replace("\n", "\r\n").encode(encoding))
    assert (rig.baseline, rig.focal_length, rig.left.distortion[1]) == (0.3, 450, 1e-5)
    assert rig.left_from_lidar[:3, 3].tolist() == [0.1, -0.2, 0]


def test_rig_file_without_a_scale(load):
    assert load(RIG_FILE_1.replace("  baseline: 0.3\n", "")).baseline is None


def test_rig_file_round_trip_is_exact(tmp_path):
    rig = simulated_rig()
    rig.save(tmp_path / "rig.yaml")
    again = StereoRig.load(tmp_path / "rig.yaml")
    assert again.baseline == rig.baseline
    assert np.array_equal(again.left_from_lidar, rig.left_from_lidar)
    assert np.array_equal(again.right.distortion, rig.right.distortion)
    assert np.array_equal(again.rectification.view.matrix, rig.rectification.view.matrix)
    assert np.array_equal(again.rectification.right_transform, rig.rectification.right_transform)
