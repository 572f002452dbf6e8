"""Times the commands that users wait for, at a usual size and at ten times that."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from thermal_stereo_depth.simulation.drive import Drive, simulated_rig

USUAL = 8  # Pairs.
DEPTH = "--calibration rig.yaml --output"


def timed(line: str) -> float:
    """Run a command line, and print and return its seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "thermal_stereo_depth", *line.split()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    print(f"{seconds:6.2f} s  {line}", flush=True)
    return seconds


def write_raw_folders(counts: list[int]) -> None:
    """Write a rig file, and for each count a folder of that many raw 16-bit PNG pairs."""
    drive = Drive(simulated_rig(), frames=4)
    drive.rig.save("rig.yaml")
    encoded = [[cv2.imencode(".png", v)[1].tobytes() for v in drive.images(n)] for n in range(4)]
    for count in counts:
        for side, name in enumerate(["left", "right"]):
            Path(f"raw{count}", name).mkdir(parents=True)
            for number in range(count):
                Path(f"raw{count}", name, f"{number}.png").write_bytes(encoded[number % 4][side])


def main() -> None:
    """Print one line for each command."""
    write_raw_folders([1, USUAL, 10 * USUAL, 301])
    timed("--help")
    timed(f"depth raw1/left raw1/right {DEPTH} first")
    one = timed(f"depth raw1/left raw1/right {DEPTH} second")
    timed(f"depth raw{USUAL}/left raw{USUAL}/right {DEPTH} compiles_for_lanes")
    for options in "all", "one_kind --only depth":
        many = timed(f"depth raw301/left raw301/right {DEPTH} {options}")
        print(f"That folder goes at {300 / (many - one):.0f} pairs a second.")
    timed("demo --output demo")
    for count in USUAL, 10 * USUAL:
        timed(f"simulate --layout bag --count {count} --output bag{count}")
        timed(f"prepare bag{count} --output prepared{count}")
        timed(f"evaluate bag{count} --no-sgbm --output scores{count}")
        timed(f"rectify raw{count}/left raw{count}/right --output rig{count}.yaml")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        os.chdir(folder)
        main()
