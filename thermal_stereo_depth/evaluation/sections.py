"""The parts of a report that bags, datasets and training runs share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from thermal_stereo_depth.evaluation.breakdowns import DISTANCES
from thermal_stereo_depth.evaluation.charts import chart_url, picture_url
from thermal_stereo_depth.evaluation.metrics import FIGURE_NAMES
from thermal_stereo_depth.evaluation.scoring import Scores

_GROUP_NAMES = {"model": "Model", "sgbm": "SGBM"}
_THRESHOLDS = {0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99}


@dataclass(frozen=True)
class Section:
    """A heading over any of a sentence, a table whose first row is its header, and pictures."""

    title: str
    text: str = ""
    table: Sequence[Sequence[str | float]] = ()
    pictures: list[tuple[str, str]] = field(default_factory=list)  # Caption, data URL.


def score_sections(scores: Scores) -> list[Section]:
    """Return all that can be said of some scores."""
    if not scores.scored:
        return [frames_section(scores)]
    by_distance = [_distance_section(scores)] if scores.by_distance["model"].pixels.any() else []
    return [
        comparison_section(scores, "Model beside SGBM" if scores.sgbm else "The model"),
        _time_section(scores),
        *by_distance,
        _confidence_section(scores),
        frames_section(scores),
    ]


def comparison_section(scores: Scores, title: str) -> Section:
    """Tabulate every figure."""
    means = scores.means()
    rows: list[list[str | float]] = [["", *(_GROUP_NAMES[group] for group in means)]]
    rows += [[FIGURE_NAMES[name], *(m[name] for m in means.values())] for name in means["model"]]
    text = "Means over frames, at labelled pixels that the right image covers."
    if scores.sgbm:
        text += f" SGBM has the best of 48 settings on a few of these frames: {scores.sgbm}."
    return Section(title, text, rows)


def frames_section(
    scores: Scores, title: str = "The best, a typical and the worst frame", count: int = 3
) -> Section:
    """Show frames from the best to the worst."""
    text = (
        "The labels on the rectified left image; the estimate, where red is near and black is "
        "unknown; and its error at each label: blue within 1 px, yellow within 3 px, red beyond, "
        "grey unknown."
        if scores.scored
        else "The rectified left image, and the estimate: red is near and black is unknown."
    )
    chosen = scores.gallery.choose(count)
    return Section(title, text, pictures=[(e.caption, picture_url(e.draw())) for e in chosen])


def _time_section(scores: Scores) -> Section:
    frames = scores.scored
    is_timed = "time" in frames[0].facts
    x = [frame.facts.get("time", number) for number, frame in enumerate(frames)]
    lines = {
        _GROUP_NAMES[group]: (x, [frame.groups[group]["bad3"] for frame in frames])
        for group in frames[0].groups
    }
    url = chart_url(lines, "seconds" if is_timed else "frame", "% over 3 px")
    title = "Error over time" if is_timed else "Error by frame"
    return Section(title, pictures=[("Labelled pixels over 3 px, valid or not", url)])


def _distance_section(scores: Scores) -> Section:
    bands = [f"{near} to {far} m" for near, far in zip((0, *DISTANCES), DISTANCES, strict=False)]
    bands.append(f"Over {DISTANCES[-1]} m")
    pixels = scores.by_distance["model"].pixels.tolist()
    header, columns = ["Distance", "Pixels"], [bands, pixels]
    for group, sums in scores.by_distance.items():
        prefix = "SGBM: " if group == "sgbm" else ""
        header += [prefix + name for name in ("Over 3 px, %", "Valid, %", "Depth error, %")]
        columns += sums.percentages().tolist()
    rows = [row for row in zip(*columns, strict=True) if row[1]]
    text = "All labelled pixels, by their true distance. Depth error is that of the valid ones."
    return Section("Error by distance", text, [header, *rows])


def _confidence_section(scores: Scores) -> Section:
    sums = scores.by_confidence
    listed = sorted(_THRESHOLDS | {sums.threshold})
    names = [f"{value:g} (in use)" if value == sums.threshold else f"{value:g}" for value in listed]
    rows = zip(names, *(values.tolist() for values in sums.at(np.array(listed))), strict=True)
    lines = {
        "Any threshold": sums.at(np.linspace(0, 1, 101)),
        "The one in use": sums.at(np.array([sums.threshold])),
    }
    url = chart_url(lines, "% marked valid", "% of those over 3 px")
    return Section(
        "Error against coverage",
        "A higher confidence_threshold keeps fewer of the labelled pixels, and fewer wrong ones.",
        [("Threshold", "Marked valid, %", "Of those, over 3 px, %"), *rows],
        [("Error against coverage as the threshold moves", url)],
    )
