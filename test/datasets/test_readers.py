import json
import tracemalloc
from pathlib import Path

from synthetic import wall_pair

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_stereo_depth import ThermalStereoError
from thermal_stereo_depth.alignment.label_check import check_labels
from thermal_stereo_depth.datasets import number_files
from thermal_stereo_depth.datasets.number_files import read_rows
from thermal_stereo_depth.datasets.sources import open_dataset
from thermal_stereo_depth.datasets.survey import survey
from thermal_stereo_depth.outputs.result_files import write_picture

TABLE = np.random.default_rng(0).normal(0, 50, (40, 4)).round(3)


@given(
    st.sampled_from([(" ", "."), (",", "."), (", ", "."), ("\t", "."), (";", ","), (" ", ",")]),
    st.sampled_from(["", "//X Y Z Intensity\n", "40\n", "Scan 1 of 2\n\nx,y,z,i\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["{:.3f}", "{:.6E}"]),
)
def test_tables_as_people_save_them(tmp_path_factory, marks, header, newline, encoding, style):
    rows = [marks[0].join(style.format(v).replace(".", marks[1]) for v in row) for row in TABLE]
    path = tmp_path_factory.mktemp("table") / "cloud.asc"
    path.write_bytes((header + newline.join(rows)).encode(encoding))
    assert np.allclose(np.vstack(list(read_rows(path, (2, 0)))), TABLE[:, [2, 0]])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1 2 3\n4 x 6\n", "'x'"),
        ("1 2 3\n4 5", "not a whole table"),
        ("", "no row"),
        ("1.5,,3.5,9", "empty field"),
    ],
)
def test_broken_tables_are_refused(tmp_path, text, reason):
    (tmp_path / "cloud.asc").write_text(text)
    with pytest.raises(ThermalStereoError, match=f"cloud.asc: .*{reason}"):
        list(read_rows(tmp_path / "cloud.asc", (0, 1, 2)))


def test_a_cloud_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(number_files, "_PIECE", 20_000)
    (tmp_path / "cloud.asc").write_text(100_000 * "1.2345 2.3456 3.4567\n")
    tracemalloc.start()
    count = sum(len(piece) for piece in read_rows(tmp_path / "cloud.asc"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 100_000
    assert peak < 0.25 * count * 3 * 8


@pytest.mark.parametrize("name", ["middlebury_degraded", "thermal_ms2", "thermal_cats"])
def test_the_label_check_on_real_pairs(data, name):
    pair = open_dataset(data / name).train[0].load()
    fits = [
        check_labels(pair.left, pair.right, d)
        for d in (pair.disparity, -pair.disparity, pair.disparity + 6)
    ]
    assert [fit.verdict for fit in fits] == ["sound", "flipped", "offset"]
    assert fits[2].offset == pytest.approx(-6, abs=0.5)


def test_ms2(tmp_path):
    matrix = np.array([[400.0, 0, 320], [0, 400, 128], [0, 0, 1]])
    calibration = {
        "K_thrL": matrix,
        "K_thrR": matrix,
        "R_thrR": np.eye(3),
        "T_thrR": np.array([-250.0, 0, 0]),
    }
    depth = np.full((256, 640), 5 * 256, np.uint16)
    depth[:2] = [[0], [100]]  # Unknown; nearer than the benchmark counts.
    for sequence, frames in [("_a", 2), ("_b", 11)]:
        for frame in range(frames):
            folders = [f"sync_data/{sequence}/thr/img_{side}" for side in ("left", "right")]
            folders.append(f"proj_depth/{sequence}/thr/depth_filtered")
            for folder, image in zip(folders, [*wall_pair(20, (640, 256)), depth], strict=True):
                write_picture(image, tmp_path / folder / f"{frame:06d}.png")
        np.save(tmp_path / "sync_data" / sequence / "calib.npy", calibration)
    (tmp_path / "train_list.txt").write_text("_a\r\n_not_downloaded\r\n")
    (tmp_path / "test_night_list.txt").write_text("_b\n")

    dataset, bounds = survey(open_dataset(tmp_path), "skip")
    assert [s.name for s in dataset.train + dataset.test] == [
        "_a/000000",
        "_a/000001",
        "_b/000000",
        "_b/000010",
    ]
    assert (bounds, dataset.notes) == ((20, 20), [])
    assert np.isnan(dataset.test[0].load().disparity[:2]).all()


def test_a_prepared_folder_keeps_its_pairs_split_and_version(cats, run):
    run(f"prepare {cats} --output prepared")
    original, prepared = open_dataset(cats), open_dataset(Path("prepared"))
    assert [s.name.replace("/", "_") for s in original.test] == [s.name for s in prepared.test]
    for found, wanted in zip(
        vars(prepared.test[0].load()).values(), vars(original.test[0].load()).values(), strict=True
    ):
        assert np.array_equal(found, wanted, equal_nan=True)
    manifest = Path("prepared/dataset.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(ThermalStereoError, match=r"version 2.*upgrade"):
        open_dataset(Path("prepared"))
