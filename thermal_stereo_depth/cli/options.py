"""Options and progress display that subcommands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

Item = TypeVar("Item")

Calibration = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE...", help="One calibration file, or the left and the right one."),
]
ModelFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A model file. [default: the bundled EmberNet]")
]
Device = Annotated[str, typer.Option(help="auto, cuda, cuda:N, cpu, openvino or torchscript.")]
OutputFolder = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]


def with_progress(items: Iterable[Item], label: str) -> Iterable[Item]:
    """Show a progress bar on a terminal while the items are worked through."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, label, console=console, transient=True, disable=not console.is_terminal)
