"""Evaluates a short and a long bag without SGBM, and prints the rate and peak memory of each.

The bags are 640x512 mono16 at 30 Hz, with a 64-beam scan at 10 Hz. 3,000 pairs take 6 GB of TMPDIR.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from thermal_stereo_depth import DepthEstimator
from thermal_stereo_depth.bags.messages import CLOUD, MESSAGES, Record
from thermal_stereo_depth.bags.writer import writing_bag
from thermal_stereo_depth.evaluation.stopwatch import time_in_turns
from thermal_stereo_depth.simulation.bag import PERIOD, START, drive_records
from thermal_stereo_depth.simulation.drive import Drive, simulated_rig
from thermal_stereo_depth.streams.frames import SECOND


def write_long_bag(drive: Drive, pairs: int, path: Path) -> None:
    """Write the drive's few frames over and over, under new stamps."""
    transforms, *records = drive_records(drive)
    with writing_bag(path) as write:
        write(transforms)
        for number in range(pairs):
            stamp, frame = START + number * SECOND // 30, number % drive.frames
            for record in records:
                original, delay = divmod(record.time - START, PERIOD)
                if original == frame and (record.kind != CLOUD or number % 3 == 0):
                    message = record.message()
                    header = MESSAGES.header(stamp, message.header.frame_id)
                    write(Record.of(record.topic, stamp + delay, replace(message, header=header)))


def peak_memory(process: subprocess.Popen[bytes]) -> int:
    """Wait for a process, and return its peak in kB. `getrusage` would count this one's too."""
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.05)
    return peak


def time_estimator(drive: Drive) -> float:
    """Return the pairs a second of the estimator alone."""
    call = partial(DepthEstimator(drive.rig), *drive.images(0))
    return 1000 / time_in_turns({"call": call}, 2)["call"].median_ms


def main() -> None:
    """Print one line for each length."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[300, 3000])
    drive = Drive(simulated_rig(), frames=4)
    for pairs in parser.parse_args().pairs:
        with tempfile.TemporaryDirectory() as folder:
            bag, output = Path(folder, "bag"), Path(folder, "scores")
            write_long_bag(drive, pairs, bag)
            os.sync()
            command = [sys.executable, "-m", "thermal_stereo_depth", "evaluate", bag, "--no-sgbm"]
            start = time.perf_counter()
            process = subprocess.Popen([*command, "--output", output], stdout=subprocess.DEVNULL)
            peak = peak_memory(process)
            seconds = time.perf_counter() - start
            metrics = json.loads((output / "metrics.json").read_text())
        print(
            f"{pairs} pairs, {metrics['frames']} scored: "
            f"{metrics['timing']['pairs_per_second']:.1f} pairs a second, {seconds:.1f} s for the "
            f"whole command against {pairs / 30:.0f} s of play, {peak / 1024:.0f} MB at the peak"
        )
    print(f"The estimator alone: {time_estimator(drive):.1f} pairs a second")


if __name__ == "__main__":
    main()
