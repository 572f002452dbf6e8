"""`thermal-stereo evaluate`."""

from typing import Annotated, Literal

import typer

from thermal_stereo_depth.cli import options
from thermal_stereo_depth.errors import ThermalStereoError


def evaluate(
    source: options.Source,
    output: options.OutputFolder,
    model: options.ModelFile = None,
    split: Annotated[
        Literal["all", "train", "test"] | None,
        typer.Option(help="As `train` splits it. [default: test for MS2, else all]"),
    ] = None,
    scenes: options.Scenes = "outdoor",
    seed: options.SplitSeed = 0,
    bad_labels: options.BadLabels = "skip",
    device: options.Device = "auto",
    min_disparity: options.MinDisparity = None,
    disparity_range: options.DisparityRange = None,
) -> None:
    """Score a model beside SGBM on a dataset, into metrics.json, frames.csv and report.html."""
    from dataclasses import replace

    from thermal_stereo_depth import DepthEstimator
    from thermal_stereo_depth.datasets.sources import open_dataset
    from thermal_stereo_depth.datasets.survey import survey
    from thermal_stereo_depth.evaluation import report
    from thermal_stereo_depth.evaluation.scoring import score
    from thermal_stereo_depth.files import refuse_to_overwrite
    from thermal_stereo_depth.networks.model_file import Model

    refuse_to_overwrite(output)
    loaded, dataset = Model.load(model), open_dataset(source, setting=scenes, seed=seed)
    split = split or ("test" if dataset.kind == "ms2" else "all")
    chosen = dataset.train * (split != "test") + dataset.test * (split != "train")
    if not chosen:
        raise ThermalStereoError(f"{source} has no pairs in the split `{split}`")
    chosen.sort(key=lambda sample: sample.name)
    dataset, bounds = survey(replace(dataset, train=[], test=chosen), bad_labels)
    if model and split != "test":
        dataset.notes.append(
            "If the model was trained on this dataset, score it with --split test."
        )
    for note in dataset.brief_notes:
        print(note)

    search = loaded.description.search_covering(*bounds)
    start = search.start if min_disparity is None else min_disparity
    estimator = DepthEstimator(None, loaded, device, start, disparity_range or search.span)
    print(f"Running {estimator.summary}")
    scores = score(estimator, dataset.test)
    sections = [
        report.comparison_section(scores),
        report.frames_section("Frames", scores, estimator, 3),
    ]
    report.write_report(
        output,
        f"{source.resolve().name}, {split} pairs: {estimator.summary}",
        scores,
        sections,
        dataset.notes,
    )
    print(f"{report.verdict(scores)}\nWrote {output / report.REPORT_NAME}")
