"""Model files: a TorchScript `Matcher` with its description inside the archive."""

import copy
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import blaming, replacing
from thermal_stereo_depth.networks.checkpoint import BUNDLED_CHECKPOINT, Checkpoint, build_network
from thermal_stereo_depth.networks.description import ModelDescription
from thermal_stereo_depth.networks.matcher import Matcher

_DESCRIPTION = "thermal_stereo_depth.json"


@contextmanager
def quiet_torchscript() -> Iterator[None]:
    """Hide PyTorch's notice that TorchScript is deprecated: users can do nothing about it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*torch.jit.*")
        yield


@dataclass(frozen=True)
class Model:
    """A compiled matcher on the CPU. It is scripted, not traced, so no size or device is fixed."""

    description: ModelDescription
    matcher: torch.jit.ScriptModule

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "Model":
        """Compile a checkpoint's network as it is now."""
        with quiet_torchscript():
            matcher = torch.jit.script(Matcher(copy.deepcopy(checkpoint.network)).cpu().eval())
        return cls(checkpoint.description, matcher)

    @classmethod
    def load(cls, path: str | Path | None = None) -> "Model":
        """Read a model file; without one, compile the bundled EmberNet."""
        if path is None:
            return cls.from_checkpoint(Checkpoint.load(BUNDLED_CHECKPOINT))
        with blaming(path), quiet_torchscript():
            try:
                # The description is checked first, so that no foreign archive reaches PyTorch.
                with zipfile.ZipFile(path) as archive:
                    [name] = [n for n in archive.namelist() if n.endswith(f"/{_DESCRIPTION}")]
                    text = archive.read(name)
                    if archive.testzip():  # PyTorch does not look at the checksums.
                        raise zipfile.BadZipFile
                return cls(
                    ModelDescription.model_validate_json(text),
                    torch.jit.load(path, map_location="cpu"),
                )
            except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError) as error:
                raise ThermalStereoError(
                    "not a whole model file of this package: write one with `thermal-stereo export`"
                ) from error

    def to_checkpoint(self) -> Checkpoint:
        """Return the weights in a network that can be trained."""
        network = build_network(self.description)
        try:
            network.load_state_dict(self.matcher.network.state_dict())
        except RuntimeError as error:
            raise ThermalStereoError(
                f"the model file's weights do not fit this release's {self.description.network}"
            ) from error
        return Checkpoint(self.description, network)

    def save(self, path: Path) -> None:
        """Write the model file, whole or not at all."""
        archive = io.BytesIO()
        with quiet_torchscript():
            torch.jit.save(
                self.matcher, archive, {_DESCRIPTION: self.description.model_dump_json()}
            )
        with replacing(path) as partial:
            partial.write_bytes(archive.getbuffer())


def load_weights(path: Path) -> Checkpoint:
    """Read a checkpoint or a model file, as its suffix says."""
    if path.suffix == ".safetensors":
        return Checkpoint.load(path)
    return Model.load(path).to_checkpoint()
