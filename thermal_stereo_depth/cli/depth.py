"""`thermal-stereo depth`."""

from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

from thermal_stereo_depth.cli import options
from thermal_stereo_depth.errors import ThermalStereoError

_PAIRS_IN_HAND = 3


def depth(
    left: options.Left,
    right: options.Right,
    output: options.OutputFolder,
    calibration: options.Calibration = None,
    model: options.ModelFile = None,
    device: options.Device = "auto",
    min_disparity: options.MinDisparity = None,
    disparity_range: options.DisparityRange = None,
    threads: options.Threads = 0,
    scale: options.Scale = 1.0,
) -> None:
    """Turn two images or two folders into disparity, depth, previews and point clouds."""
    from thermal_stereo_depth import DepthEstimator, StereoRig
    from thermal_stereo_depth.datasets.folder import MANIFEST, image_pairs
    from thermal_stereo_depth.files import blaming, refuse_to_overwrite
    from thermal_stereo_depth.images import read_image
    from thermal_stereo_depth.outputs.result_files import write_result
    from thermal_stereo_depth.progress import with_progress

    pairs = image_pairs(left, right)
    refuse_to_overwrite(output)
    if (
        calibration
        and left.resolve().is_relative_to(calibration[0].resolve().parent / "left")
        and calibration[0].with_name(MANIFEST).exists()
    ):
        raise ThermalStereoError(
            f"{calibration[0]} is for raw images, and those beside it are already rectified: "
            "leave out --calibration"
        )
    rig = StereoRig.load(*calibration) if calibration else None
    estimator = DepthEstimator(
        rig, model, device, min_disparity, disparity_range, threads=threads, scale=scale
    )
    print(f"Running {estimator.summary}")
    if rig is None:
        print("Without --calibration the images are taken as rectified, and there is no depth.")

    def serve(name: str) -> float | str:
        """Return a pair's share of valid pixels, or why it has none."""
        try:
            images = [read_image(path) for path in pairs[name]]
            with blaming(" and ".join(map(str, pairs[name]))):
                result = estimator(*images)
        except ThermalStereoError as error:
            return str(error)
        write_result(result, output, name)
        return float(result.valid.mean())

    # While one pair is matched, the others are read and written.
    with ThreadPoolExecutor(min(threads or _PAIRS_IN_HAND, _PAIRS_IN_HAND)) as pool:
        outcomes = list(with_progress(pool.map(serve, pairs), "Matching", len(pairs)))
    coverages = [outcome for outcome in outcomes if isinstance(outcome, float)]
    faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
    if coverages:
        print(f"Wrote {output}. Pairs: {len(coverages)}. Valid pixels: {fmean(coverages):.0%}.")
    if faults:
        raise ThermalStereoError(
            f"{len(faults)} of {len(pairs)} pairs failed, the first as {faults[0]}"
        )
