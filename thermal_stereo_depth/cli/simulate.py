"""`thermal-stereo simulate`."""

from typing import Annotated, Literal

import typer

from thermal_stereo_depth.cli import options
from thermal_stereo_depth.errors import ThermalStereoError


def simulate(
    layout: Annotated[Literal["folder", "cats"], typer.Option(help="The dataset to imitate.")],
    output: options.OutputFolder,
    count: Annotated[int, typer.Option(min=1, help="How many scenes.")] = 16,
    size: Annotated[tuple[int, int], typer.Option(metavar="WIDTH HEIGHT")] = (640, 480),
    seed: Annotated[int, typer.Option(min=0, help="Chooses the scenes.")] = 0,
) -> None:
    """Write simulated street scenes, with their labels."""
    from thermal_stereo_depth.datasets import simulated_layouts
    from thermal_stereo_depth.files import refuse_to_overwrite

    if not 0.25 <= size[1] / max(size[0], 1) <= 2:
        raise ThermalStereoError(
            "--size: the height must be from a quarter of the width to twice it"
        )
    refuse_to_overwrite(output)
    writers = {
        "folder": simulated_layouts.write_simulated_folder,
        "cats": simulated_layouts.write_simulated_cats,
    }
    writers[layout](output, count, size, seed)
    print(f"Wrote {count} scenes to {output}")
