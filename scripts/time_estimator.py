"""Times `DepthEstimator` beside OpenCV's SGBM, in turns within one run."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import cv2

from thermal_stereo_depth import DepthEstimator
from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.geometry.rectifier import PairRectifier
from thermal_stereo_depth.simulation.drive import Drive, simulated_rig

ROUNDS, CALLS = 5, 12
SGBM_MODES = {
    "SGBM default": cv2.STEREO_SGBM_MODE_SGBM,
    "SGBM 3WAY": cv2.STEREO_SGBM_MODE_SGBM_3WAY,
}


def contenders(size: tuple[int, int], device: str) -> dict[str, Callable[[], Array | None]]:
    """Return the calls to time. Ours goes from raw frames to depth; SGBM gets rectified ones."""
    rig = simulated_rig(size)
    raw = Drive(rig, frames=1).images(0)
    estimator = DepthEstimator(rig, device=device)
    estimator.warm_up()
    calls: dict[str, Callable[[], Array | None]] = {
        estimator.summary: lambda: estimator(*raw).depth
    }
    prepared = [
        cv2.normalize(v, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U) for v in PairRectifier(rig)(*raw)
    ]
    for name, mode in SGBM_MODES.items():
        matcher = cv2.StereoSGBM.create(0, estimator.search.span, 5, 600, 2400, mode=mode)
        calls[name] = partial(matcher.compute, *prepared)
    return calls


def main() -> None:
    """Print each median, and its ratio to ours."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", type=int, nargs=2, default=(640, 512), metavar=("WIDTH", "HEIGHT")
    )
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    calls = contenders(tuple(arguments.size), arguments.device)
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            for _ in range(CALLS):
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)
    medians = [statistics.median(times) for times in seconds.values()]
    for name, median in zip(calls, medians, strict=True):
        print(f"{1000 * median:7.1f} ms  {median / medians[0]:5.2f}x  {name}")


if __name__ == "__main__":
    main()
