"""A training run, written down so that it can be repeated."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from thermal_stereo_depth.files import blaming, parse_mapping, read_small_file
from thermal_stereo_depth.networks.description import ModelDescription, NetworkName


class Recipe(BaseModel):
    """The files in `recipes/` explain each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: ModelDescription
    steps: PositiveInt
    batch: PositiveInt
    crop: tuple[PositiveInt, PositiveInt]
    optimiser: Literal["adam", "muon"]
    learning_rate: PositiveFloat
    frozen_share: float = Field(default=0.0, ge=0, le=0.9)
    scene_pool: PositiveInt
    crops_per_scene: PositiveInt
    seed: NonNegativeInt = 0

    @classmethod
    def load(cls, path: Path) -> "Recipe":
        """Read a recipe from YAML."""
        with blaming(path):
            return cls.model_validate(parse_mapping(read_small_file(path)))

    @classmethod
    def bundled(cls, network: NetworkName) -> "Recipe":
        """Return the package's own recipe for a network."""
        return cls.load(Path(__file__).with_name("recipes") / f"{network}.yaml")
