"""The options of every command that reads a bag, derived from their one declaration."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from thermal_stereo_depth.bags.choices import BagChoices

_METAVARS: dict[object, str] = {str: "TOPIC", float: "SECONDS", int: "N"}


def with_bag_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `choices` by one option for each of its fields."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        choices = BagChoices(**{name: values.pop(name) for name in BagChoices.model_fields})
        command(**values, choices=choices)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "choices"]
    for name, field in BagChoices.model_fields.items():
        is_topic = field.annotation is str
        option = typer.Option(
            help=field.description,
            metavar=_METAVARS.get(field.annotation),
            show_default=not is_topic,
        )
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=field.default,
                annotation=Annotated[field.annotation, option],
            )
        )
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
