"""`thermal-stereo depth`."""

from pathlib import Path
from typing import Annotated

import typer

from thermal_stereo_depth.cli import options


def depth(
    left: Annotated[Path, typer.Argument(help="The left image, or a folder of them.")],
    right: Annotated[
        Path, typer.Argument(help="The right image, or a folder with the same names.")
    ],
    output: options.OutputFolder,
    calibration: options.Calibration = None,
    model: options.ModelFile = None,
    device: options.Device = "auto",
    min_disparity: Annotated[int | None, typer.Option(help="Where the search starts.")] = None,
    disparity_range: Annotated[int | None, typer.Option(help="How far it goes from there.")] = None,
) -> None:
    """Turn two images or two folders into disparity, depth, previews and point clouds."""
    from thermal_stereo_depth import DepthEstimator, StereoRig
    from thermal_stereo_depth.datasets.folder import image_pairs
    from thermal_stereo_depth.files import blaming, refuse_to_overwrite
    from thermal_stereo_depth.images import read_image
    from thermal_stereo_depth.outputs.result_files import write_result

    pairs = image_pairs(left, right)
    refuse_to_overwrite(output)
    rig = StereoRig.load(*calibration) if calibration else None
    estimator = DepthEstimator(rig, model, device, min_disparity, disparity_range)
    print(f"Running {estimator.summary}")
    if rig is None:
        print("Without --calibration the images are taken as rectified, and there is no depth.")
    coverage = 0.0
    for name, paths in options.with_progress(pairs.items(), "Matching"):
        images = [read_image(path) for path in paths]
        with blaming(f"{paths[0]} and {paths[1]}"):
            result = estimator(*images)
        write_result(result, output, name)
        coverage += result.valid.mean() / len(pairs)
    print(f"Wrote {output}. Pairs: {len(pairs)}. Valid pixels: {coverage:.0%}.")
