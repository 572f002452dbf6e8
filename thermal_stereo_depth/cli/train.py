"""`thermal-stereo train`."""

import statistics
from pathlib import Path
from typing import Annotated, Literal

import typer

from thermal_stereo_depth.errors import ThermalStereoError

_STEPS_PER_LINE = 100


def train(
    source: Annotated[Literal["simulated"], typer.Argument(help="What to train on.")],
    output: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or that of a run to go on with.")
    ],
    network: Annotated[
        Literal["embernet", "fadnet", "psmnet"] | None, typer.Option(help="[default: embernet]")
    ] = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A recipe. [default: the network's own]")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cuda, cuda:N or cpu.")] = "auto",
) -> None:
    """Train a network, ending with DIR/model.pt. Run it again to resume."""
    from thermal_stereo_depth.runtimes.choice import torch_device
    from thermal_stereo_depth.training import loop
    from thermal_stereo_depth.training.recipe import Recipe

    plan = Recipe.load(recipe) if recipe else Recipe.bundled(network or "embernet")
    if network not in (None, plan.model.network):
        raise ThermalStereoError(f"{recipe} is a recipe for {plan.model.network}: drop --network")
    place = torch_device(device)
    print(f"Training {plan.model.network} on {source} scenes, on {place}")
    recent = []
    for report in loop.train(plan, output, place):
        recent.append(report)
        if report.step % _STEPS_PER_LINE == 0 or report.step == plan.steps:
            loss, epe = (
                statistics.mean(getattr(r, name) for r in recent) for name in ("loss", "epe")
            )
            print(
                f"step {report.step}/{plan.steps}  loss {loss:.3f}  error {epe:.2f} px", flush=True
            )
            recent.clear()
    print(f"Wrote {output / loop.MODEL_NAME}")
