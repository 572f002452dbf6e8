"""`thermal-stereo demo`."""

import statistics
import time
from pathlib import Path
from typing import Annotated

import typer

from thermal_stereo_depth.cli import options


def demo(
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder. [default: out/demo-TIME]"),
    ] = None,
    frames: Annotated[int, typer.Option(min=1, max=300, help="The length of the drive.")] = 20,
    model: options.ModelFile = None,
    device: options.Device = "auto",
) -> None:
    """Run on a simulated drive, print rate and error, and leave a picture and a point cloud."""
    from thermal_stereo_depth import DepthEstimator
    from thermal_stereo_depth.evaluation.metrics import disparity_metrics, mean_over_frames
    from thermal_stereo_depth.files import refuse_to_overwrite
    from thermal_stereo_depth.outputs.pictures import comparison
    from thermal_stereo_depth.outputs.result_files import write_picture, write_ply
    from thermal_stereo_depth.progress import with_progress
    from thermal_stereo_depth.simulation.drive import DEMO_SEED, Drive, simulated_rig

    output = output or Path("out", time.strftime("demo-%Y%m%d-%H%M%S"))
    refuse_to_overwrite(output)
    drive = Drive(simulated_rig(), frames, DEMO_SEED)
    estimator = DepthEstimator(drive.rig, model, device)
    print(f"Running {estimator.summary}")
    recording = [
        (drive.images(frame), drive.disparity(frame))
        for frame in with_progress(range(frames), "Simulating")
    ]

    estimator.warm_up()
    seconds, scores = [], []
    for images, truth in recording:
        start = time.perf_counter()
        result = estimator(*images)
        seconds.append(time.perf_counter() - start)
        scores.append(disparity_metrics(result.disparity, result.valid, truth))
    write_picture(comparison(result, truth), output / "demo.png")
    write_ply(result, output / "points.ply")

    score = mean_over_frames(scores)
    print(f"Rate:    {1 / statistics.median(seconds):.1f} pairs a second, from raw 640x512 frames")
    print(f"Error:   {score['epe']:.2f} px on average, {score['bad3']:.1f}% over 3 px")
    print(f"Valid:   {score['coverage']:.0f}% of surfaces, {score['valid_bad3']:.1f}% over 3 px")
    print(f"Picture: {output / 'demo.png'}\nCloud:   {output / 'points.ply'}")
