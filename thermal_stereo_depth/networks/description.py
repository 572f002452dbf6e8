"""What a checkpoint or model file says about the network in it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import check_format_version

NetworkName = Literal["embernet", "fadnet", "psmnet"]

FORMAT_VERSION = 1
MIN_RANGE, MAX_RANGE = 16, 512


class ModelDescription(BaseModel):
    """Enough to rebuild a network, and the search that it was trained for."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    network: NetworkName
    width: int = Field(default=32, ge=2, le=64, multiple_of=2)  # FADNet and PSMNet only.
    min_disparity: int = 0
    disparity_range: int = Field(ge=MIN_RANGE, le=MAX_RANGE)

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer_formats(cls, fields: object) -> object:
        if isinstance(fields, dict):
            check_format_version(fields.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
        return fields

    def check_range(self, disparity_range: int) -> None:
        """Refuse a search that the network cannot serve."""
        # FADNet regresses disparity, so it knows no more than it saw. The others search a volume.
        most = self.disparity_range if self.network == "fadnet" else MAX_RANGE
        if not MIN_RANGE <= disparity_range <= most:
            raise ThermalStereoError(
                f"disparity_range {disparity_range} is outside what this {self.network} model "
                f"serves: choose {MIN_RANGE} to {most}"
            )
