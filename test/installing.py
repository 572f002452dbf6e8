"""What every install route shares: sources to install from, and the job that it must then do."""

import json
import shutil
import subprocess
from pathlib import Path

from synthetic import BASELINE, FOCAL, parallel_rig, wall_pair

import cv2
import numpy as np
import pytest

CHECKOUT = Path(__file__).parents[1]
NAME = "thermal_stereo_depth"


def call(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def copy_sources(target):
    """Copy what a commit of the checkout would hold, so that no stale build fills a gap."""
    names = call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in names.splitlines():
        if (CHECKOUT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, target / name)
    return target


def colcon_build(workspace, *options):
    """Build as the README says, and return the environment that sourcing the build gives."""
    copy_sources(workspace / "src" / NAME)
    call("python", "-m", "colcon", "build", *options, cwd=workspace)
    variables = call("bash", "-c", "source install/local_setup.bash && env -0", cwd=workspace)
    return dict(line.split("=", 1) for line in variables.split("\0") if line)


def check_main_job(program, python, home, folder, environment):
    """The package under `home` is whole, and measures and scores a wall at five metres."""

    def run(*command):
        return call(*command, cwd=folder, env=environment)

    package = Path(run(python, "-c", f"import {NAME}; print({NAME}.__file__)").strip()).parent
    assert package.is_relative_to(home)
    assert package_files(package) >= package_files(CHECKOUT / NAME)

    for part in ("left", "right", "disparity"):
        (folder / "wall" / part).mkdir(parents=True)
    for side, view in zip(("left", "right"), wall_pair(20), strict=True):
        cv2.imwrite(str(folder / "wall" / side / "a.png"), view)
    np.save(folder / "wall/disparity/a.npy", np.full(view.shape, 20, np.float32))
    parallel_rig().save(folder / "rig.yaml")

    line = "depth wall/left/a.png wall/right/a.png --calibration rig.yaml --output results"
    run(program, *line.split())
    depth = np.load(folder / "results/depth/a.npy")
    assert np.isfinite(depth).mean() > 0.85
    assert np.nanmedian(depth) == pytest.approx(FOCAL * BASELINE / 20, rel=0.01)

    run(program, "evaluate", "wall", "--output", "scores")
    error = json.loads((folder / "scores/metrics.json").read_text())["model"]["epe"]
    report = (folder / "scores/report.html").read_text()
    assert 0 < error < 0.3
    assert f"off by {error:.2f} px" in report
    assert "data:image/" in report


def package_files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder) for path in found}
