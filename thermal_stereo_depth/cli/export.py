"""`thermal-stereo export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    output: Annotated[
        Path, typer.Option(metavar="FILE", dir_okay=False, help="The model file to write.")
    ],
    checkpoint: Annotated[
        Path | None,
        typer.Argument(help="A checkpoint from `train`. [default: the bundled EmberNet]"),
    ] = None,
) -> None:
    """Write a checkpoint as a TorchScript model file, for the node and for --model."""
    from thermal_stereo_depth.files import refuse_to_overwrite
    from thermal_stereo_depth.networks.checkpoint import BUNDLED_CHECKPOINT, Checkpoint
    from thermal_stereo_depth.networks.model_file import Model

    refuse_to_overwrite(output)
    model = Model.from_checkpoint(Checkpoint.load(checkpoint or BUNDLED_CHECKPOINT))
    model.save(output)
    print(f"Wrote {model.description.network} to {output}")
