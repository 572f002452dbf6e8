"""Outputs are whole or absent, and earlier ones stay."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from synthetic import small_checkpoint

import numpy as np
import pytest

from thermal_stereo_depth import DepthEstimator, ThermalStereoError
from thermal_stereo_depth.evaluation.report import Report
from thermal_stereo_depth.evaluation.scoring import FrameScore, Scores
from thermal_stereo_depth.files import refuse_to_overwrite, replacing

KILLED = """
import os, pathlib, signal
from thermal_stereo_depth.files import replacing

with replacing(pathlib.Path("earlier")) as file, replacing(pathlib.Path("out")) as folder:
    file.write_text("half")
    folder.mkdir()
    (folder / "half").write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=16k none disk || exit
echo mounted
echo kept > disk/.earlier
"$0" -m thermal_stereo_depth simulate --layout folder --count 1 --size 64 64 --output disk
echo $? $(ls -A disk) $(cat disk/.earlier)
"""


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@contextmanager
def writes_failing_past(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_case_21_a_kill_leaves_the_earlier_file_and_a_folder_to_try_again_in(tmp_path):
    (tmp_path / "earlier").write_text("whole")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".DS_Store").touch()
    killed = subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    assert (tmp_path / "earlier").read_text() == "whole"

    refuse_to_overwrite(tmp_path / "out")
    with replacing(tmp_path / "out") as folder:
        folder.mkdir()
        (folder / "result").write_text("whole")
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["result"]


def test_case_21_a_full_disk(tmp_path):
    (tmp_path / "disk").mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK, sys.executable]
    done = subprocess.run(["env", *command], cwd=tmp_path, capture_output=True, text=True)
    if "mounted" not in done.stdout:
        pytest.skip(f"a small disk needs a private mount namespace: {done.stderr}")
    [line] = done.stderr.splitlines()
    assert line.startswith("error: disk: ")
    assert line.endswith("the disk is full: make room, or choose another output")
    assert done.stdout.splitlines()[-1] == "1 .earlier kept"


def test_case_21_a_write_that_fails_keeps_what_was_there(bundled, tmp_path):
    checkpoint = small_checkpoint("embernet")
    scores = Scores(DepthEstimator(model=bundled, device="torchscript"), None)
    scores.frames.append(FrameScore("a", "", groups={"model": {"epe": 1.0}}))
    report = Report("title", 100_000 * "long", "", scores, [], [])
    for name in "model.pt", "last.safetensors", "metrics.json", "report.html":
        (tmp_path / name).write_text("earlier")
    before = files_under(tmp_path)
    for write, path in [
        (bundled.save, tmp_path / "model.pt"),
        (checkpoint.save, tmp_path / "last.safetensors"),
        (report.write, tmp_path),
    ]:
        with pytest.raises(ThermalStereoError, match=path.name), writes_failing_past(200_000):
            write(path)
    assert files_under(tmp_path) == before


def test_case_21_only_files_count_as_an_earlier_run(tmp_path):
    (tmp_path / "out" / "disparity").mkdir(parents=True)
    refuse_to_overwrite(tmp_path / "out")
    np.save(tmp_path / "out" / "disparity" / "a.npy", [1])
    os.mkfifo(tmp_path / "pipe")
    for name in "out", "pipe":
        with pytest.raises(ThermalStereoError, match=f"{name}: already holds something"):
            refuse_to_overwrite(tmp_path / name)


def test_a_checkpoint_that_could_not_be_read_back_is_not_written(tmp_path):
    with pytest.raises(ThermalStereoError, match="only paths that are UTF-8"):
        small_checkpoint("embernet").save(tmp_path / os.fsdecode(b"\xe9t\xe9.safetensors"))
