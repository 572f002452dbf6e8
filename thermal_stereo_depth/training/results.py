"""The end of a run: its model file, and the paper's tables and figures for it."""

from pathlib import Path

from thermal_stereo_depth.datasets.samples import Dataset
from thermal_stereo_depth.estimator import DepthEstimator
from thermal_stereo_depth.evaluation import report
from thermal_stereo_depth.evaluation.report import Section
from thermal_stereo_depth.evaluation.scoring import Scores, score, spread
from thermal_stereo_depth.networks.checkpoint import Checkpoint
from thermal_stereo_depth.networks.model_file import Model
from thermal_stereo_depth.training.run_state import LAST_NAME, MODEL_NAME, RunState

# Akyuz and Bilge's Tables I and II, for the training and the test set.
PUBLISHED = {
    "FADNet": {
        "epe": (4.16, 3.8),
        "bad3": (41.1, 44.3),
        "bad4": (24.7, 29.1),
        "bad5": (15.9, 20.0),
    },
    "PSMNet": {
        "epe": (5.7, 4.17),
        "bad3": (42.9, 45.6),
        "bad4": (29.9, 30.0),
        "bad5": (22.2, 22.0),
    },
}
_TRAINING_PAIRS = 200  # Of a larger training set, this many are scored.


def finish(output: Path, dataset: Dataset, device: str) -> Scores:
    """Export and score the last checkpoint. Picking the best on the test set would flatter it."""
    checkpoint = Checkpoint.load(output / LAST_NAME)
    state = RunState.model_validate_json(checkpoint.run)
    Model.from_checkpoint(checkpoint).save(output / MODEL_NAME)
    estimator = DepthEstimator(model=output / MODEL_NAME, device=device)
    train, test = (
        score(estimator, spread(dataset.train, _TRAINING_PAIRS)),
        score(estimator, dataset.test),
    )

    caveat = ""
    if dataset.kind == "cats":
        caveat = (
            " The published values come from the authors' own split and labels of the real CATS, "
            "so they are a guide and not a like-for-like target."
        )
    sizes = (
        f"The last checkpoint, on {len(train.samples)} training and {len(test.samples)} test pairs."
    )
    sections = [
        Section(
            "Table I: end-point error, px",
            sizes + caveat,
            _table({"epe": ""}, train, test, dataset),
        ),
        Section(
            "Table II: pixels over 3, 4 and 5 px, %",
            table=_table(
                {f"bad{pixels}": f" >{pixels} px" for pixels in (3, 4, 5)}, train, test, dataset
            ),
        ),
        Section("Figure 4: loss curves", pictures=_curves(state)),
        report.frames_section("Figure 5: test pairs", test, estimator, 5),
        report.comparison_section(test, "The test set in full"),
        Section(
            "Recipe",
            estimator.summary,
            [("Setting", "Value"), *((k, str(v)) for k, v in state.recipe if v is not None)],
        ),
    ]
    notes = list(dataset.notes)
    if state.skipped_steps:
        notes.append(
            f"{state.skipped_steps} of {state.step} steps had no finite loss, and were skipped."
        )
    report.write_report(
        output, f"{state.recipe.network} trained on {dataset.kind} data", test, sections, notes
    )
    return test


def _table(
    columns: dict[str, str], train: Scores, test: Scores, dataset: Dataset
) -> list[list[str | float]]:
    means = train.means(), test.means()
    sources = {
        label: {name: (means[0][group][name], means[1][group][name]) for name in columns}
        for label, group in [("This run", "model"), ("SGBM", "sgbm")]
    }
    if dataset.kind == "cats":
        sources |= {f"{network}, published": values for network, values in PUBLISHED.items()}
    table: list[list[str | float]] = [
        ["", *(part + suffix for part in ("Train", "Test") for suffix in columns.values())]
    ]
    for label, values in sources.items():
        table.append([label, *(values[name][part] for part in (0, 1) for name in columns)])
    return table


def _curves(state: RunState) -> list[tuple[str, str]]:
    epochs = [point.epoch for point in state.history]
    errors = {
        "train, on crops": [point.train_epe for point in state.history],
        "test": [point.test_epe for point in state.history],
    }
    losses = {"train": [point.train_loss for point in state.history]}
    return [
        (
            "End-point error, which the paper calls loss",
            report.chart_url(epochs, errors, "epoch", "px"),
        ),
        ("The loss that was minimised", report.chart_url(epochs, losses, "epoch", "loss")),
    ]
