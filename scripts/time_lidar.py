"""Times the projection of one scan, and of a 10-million-point text cloud."""

import io
import statistics
import tempfile
import timeit
import tracemalloc
from pathlib import Path

import numpy as np

from thermal_stereo_depth.datasets.number_files import read_rows
from thermal_stereo_depth.geometry.lidar import lidar_disparity
from thermal_stereo_depth.simulation.drive import Drive, simulated_rig

SCAN_POINTS, CLOUD_POINTS = 130_000, 10_000_000


def main() -> None:
    """Print both times, and the memory that the cloud adds."""
    drive = Drive(simulated_rig(), frames=1)
    returns = drive.scan(0, beams=96).reshape(-1, 3)
    scan = np.resize(returns[np.isfinite(returns[:, 0])], (SCAN_POINTS, 3))
    seconds = timeit.repeat(lambda: lidar_disparity([scan], drive.rig), number=1, repeat=50)
    print(f"scan of {SCAN_POINTS:,} points: {1000 * statistics.median(seconds):.1f} ms")

    text = io.StringIO()
    np.savetxt(text, scan[:100_000], "%.4f")
    with tempfile.NamedTemporaryFile("w", suffix=".asc") as file:
        file.writelines([text.getvalue()] * (CLOUD_POINTS // 100_000))
        file.flush()

        def load() -> None:
            lidar_disparity(read_rows(Path(file.name)), drive.rig)

        duration = timeit.timeit(load, number=1)
        tracemalloc.start()
        load()
        peak = tracemalloc.get_traced_memory()[1] >> 20
        print(f"cloud of {CLOUD_POINTS:,} points: {duration:.1f} s, at most {peak} MB at a time")


if __name__ == "__main__":
    main()
