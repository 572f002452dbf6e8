"""Records a simulated rig unlike the training data, fine-tunes on the bag, and prints the gain.

The rig has two cheap 320x256 cores with heavy stripes. Its right lens is out of focus, and its
right camera has sagged by 4 px since it was calibrated.
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from thermal_stereo_depth.geometry.poses import rotation_from_vector
from thermal_stereo_depth.simulation.bag import write_drive
from thermal_stereo_depth.simulation.drive import Drive, simulated_rig
from thermal_stereo_depth.simulation.sensor import Sensor

SAG = 4.0
CHEAP = Sensor(column_noise=0.3, row_noise=0.1)


def record(folder: Path, frames: int) -> None:
    """Write the bag, and the calibration from before the sag."""
    calibrated = simulated_rig((320, 256), baseline=0.6)
    stereo = calibrated.rectification
    sagged = rotation_from_vector([SAG / calibrated.focal_length, 0, 0]) @ stereo.right_transform
    rig = replace(calibrated, rectification=replace(stereo, right_transform=sagged))
    sensors = CHEAP, replace(CHEAP, blur=2.0, seed=1)
    write_drive(Drive(rig, frames, seed=1, sensors=sensors), folder / "bag")
    calibrated.save(folder / "rig.yaml")


def main() -> None:
    """Run `thermal-stereo train` as a user would. Unknown options are passed on to it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Gets the bag, unless it has one, and the run.")
    parser.add_argument("--frames", type=int, default=240)
    given, passed_on = parser.parse_known_args()
    folder, run = given.folder, given.folder / time.strftime("run-%Y%m%d-%H%M%S")
    if not (folder / "rig.yaml").exists():
        record(folder, given.frames)
    command = [sys.executable, "-m", "thermal_stereo_depth", "train", folder / "bag"]
    command += ["--calibration", folder / "rig.yaml", "--device", "cpu", "--output", run]
    start = time.perf_counter()
    subprocess.run([*command, *passed_on], check=True)
    minutes = (time.perf_counter() - start) / 60
    metrics = json.loads((run / "metrics.json").read_text())
    before, after = metrics["before"]["bad3"], metrics["model"]["bad3"]
    print(
        f"Held-out 3 px error: {before:.1f}% before and {after:.1f}% after, "
        f"a cut of {1 - after / before:.0%}, in {minutes:.1f} minutes."
    )


if __name__ == "__main__":
    main()
