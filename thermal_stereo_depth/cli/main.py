"""The `thermal-stereo` command. Subcommands import the heavy libraries only once they run."""

import sys

import typer

from thermal_stereo_depth.cli.demo import demo
from thermal_stereo_depth.cli.depth import depth
from thermal_stereo_depth.cli.export import export
from thermal_stereo_depth.cli.train import train
from thermal_stereo_depth.errors import ThermalStereoError

app = typer.Typer(
    help="Depth from two thermal cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, depth, train, export):
    app.command()(command)


def main() -> None:
    """Run a subcommand, and report bad input as one line."""
    try:
        app(args=repeat_calibration_option(sys.argv[1:]))
    except ThermalStereoError as error:
        sys.exit(f"error: {error}")


def repeat_calibration_option(words: list[str]) -> list[str]:
    """Spell `--calibration A B` as Typer takes it, whose options have a fixed number of values."""
    for index, word in enumerate(words[:-2]):
        if word == "--calibration" and words[index + 2].lower().endswith((".yaml", ".yml")):
            return [*words[: index + 2], word, *words[index + 2 :]]
    return words
