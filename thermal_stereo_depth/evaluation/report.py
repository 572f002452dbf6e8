"""The report: one HTML file with everything inside it, and the same figures for scripts."""

import base64
import csv
import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.estimator import DepthEstimator
from thermal_stereo_depth.evaluation.scoring import Scores, spread
from thermal_stereo_depth.files import replacing
from thermal_stereo_depth.outputs.pictures import disparity_levels, disparity_picture, grey_picture

REPORT_NAME = "report.html"
_FIGURE_NAMES = {
    "epe": "End-point error, px",
    **{f"bad{pixels}": f"Over {pixels} px, %" for pixels in range(1, 6)},
    "d1": "Over 3 px and 5%, %",
    "coverage": "Marked valid, %",
    "valid_epe": "Valid pixels: end-point error, px",
    "valid_bad3": "Valid pixels: over 3 px, %",
    "depth_mae": "Valid pixels: depth error, m",
    "depth_rel": "Valid pixels: depth error, %",
}


@dataclass(frozen=True)
class Section:
    """A heading over any of a sentence, a table whose first row is its header, and pictures."""

    title: str
    text: str = ""
    table: Sequence[Sequence[str | float]] = ()
    pictures: list[tuple[str, str]] = field(default_factory=list)  # Caption, data URL.


def verdict(scores: Scores) -> str:
    """Return the result in one sentence."""
    model, sgbm = scores.means().values()
    return (
        f"Over {len(scores.samples)} frames the model is off by {model['epe']:.2f} px, with "
        f"{model['bad3']:.1f}% over 3 px; "
        f"tuned SGBM by {sgbm['epe']:.2f} px, with {sgbm['bad3']:.1f}%."
    )


def comparison_section(scores: Scores, title: str = "Model beside SGBM") -> Section:
    """Tabulate every figure."""
    model, sgbm = scores.means().values()
    rows = [
        (label, model[name], sgbm[name]) for name, label in _FIGURE_NAMES.items() if name in model
    ]
    text = (
        "Means over frames, at labelled pixels that the right image covers. SGBM has the best of "
        f"48 settings on a few of these frames: {scores.baseline}."
    )
    return Section(title, text, [("", "Model", "SGBM"), *rows])


def frames_section(title: str, scores: Scores, estimator: DepthEstimator, count: int) -> Section:
    """Show frames from the best to the worst."""
    ranked = np.argsort([figures["epe"] for figures in scores.model]).tolist()
    pictures = []
    for index in spread(ranked, count):
        pair = scores.samples[index].load()
        known = np.isfinite(pair.disparity)
        levels = disparity_levels(pair.disparity[known])
        disparity = estimator(pair.left, pair.right).disparity
        panels = [
            grey_picture(pair.left),
            disparity_picture(disparity, np.ones_like(known), levels),
            disparity_picture(np.nan_to_num(pair.disparity), known, levels),
        ]
        caption = f"{scores.samples[index].name}: {scores.model[index]['epe']:.2f} px"
        pictures.append((caption, _picture_url(np.hstack(panels))))
    text = (
        "From the best frame to the worst: left image, dense prediction, ground truth. Red is near."
    )
    return Section(title, text, pictures=pictures)


def chart_url(x: Sequence[float], lines: dict[str, list[float]], x_label: str, y_label: str) -> str:
    """Draw curves on a logarithmic scale."""
    figure = Figure(figsize=(9, 3.4), layout="tight")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, yscale="log")
    for label, y in lines.items():
        axes.plot(x, y, ".-", label=label)
    for style in axes.yaxis.set_major_formatter, axes.yaxis.set_minor_formatter:
        style(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "1235" else "")
    axes.grid(which="both", alpha=0.3)
    axes.legend()
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return _data_url("png", image.getvalue())


def write_report(
    folder: Path, title: str, scores: Scores, sections: list[Section], notes: list[str]
) -> None:
    """Write report.html, metrics.json and frames.csv."""
    source = Path(__file__).with_name("report.html").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        title=title, verdict=verdict(scores), sections=sections, notes=notes
    )
    means = {
        group: {name: value if math.isfinite(value) else None for name, value in figures.items()}
        for group, figures in scores.means().items()
    }
    texts = {
        "metrics.json": json.dumps({"frames": len(scores.samples), **means}, indent=1) + "\n",
        "frames.csv": _frames_csv(scores),
        REPORT_NAME: page,
    }
    for name, text in texts.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(text.encode(errors="replace"))


def _frames_csv(scores: Scores) -> str:
    text, names = io.StringIO(), list(scores.model[0])
    table = csv.writer(text)
    table.writerow(["frame", *(f"{group}_{name}" for group in ("model", "sgbm") for name in names)])
    for sample, *groups in zip(scores.samples, scores.model, scores.sgbm, strict=True):
        # A spreadsheet would run a name such as =1+1.
        name = "'" + sample.name if sample.name.startswith(tuple("=+-@\t\r")) else sample.name
        values = [figures[column] for figures in groups for column in names]
        table.writerow(
            [name, *(f"{value:.4f}" if math.isfinite(value) else "" for value in values)]
        )
    return text.getvalue()


def _picture_url(picture: Array) -> str:
    return _data_url(
        "jpeg", cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
    )


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
