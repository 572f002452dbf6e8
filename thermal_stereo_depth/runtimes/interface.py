"""What the estimator needs of a runtime."""

from collections.abc import Callable
from typing import Protocol

from pydantic import Field
from torch import nn

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.files import Setting

Shape = tuple[int, ...]
Program = Callable[..., list[Array]]  # From float32 arrays to new ones, from any thread.


class Budget(Setting):
    """How much of the machine the estimator takes."""

    threads: int = Field(
        default=0, ge=0, le=1024, description="The most cores that matching uses. 0: all."
    )
    scale: float = Field(
        default=1.0,
        ge=0.25,
        le=1.0,
        description="Match at this share of the images' size: faster, and less exact. "
        "Outputs keep their size and units.",
    )


class Runtime(Protocol):
    """Runs graphs that hold one model."""

    name: str
    matcher: nn.Module  # The model's, in the precision that this runtime wants it in a graph.
    warm_up_calls: int  # How many calls of a new program come before it is at full speed.

    def compile(self, graph: nn.Module, inputs: list[Shape]) -> Program:
        """Compile a scriptable module, which returns a tuple, for inputs of fixed shapes."""
