"""Reading the YAML that users write, and writing files whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from thermal_stereo_depth.errors import ThermalStereoError

MAX_SMALL_FILE = 1 << 20
PARTIAL_PREFIX = ".partial-"


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Turn what reading or writing `source` may raise into one line that names it."""
    try:
        yield
    except ThermalStereoError as error:
        raise ThermalStereoError(f"{source}: {error}") from error
    except OSError as error:
        raise ThermalStereoError(f"{source}: {error.strerror or error}") from error
    except ValidationError as error:
        faults = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
        raise ThermalStereoError(f"{source}: {'; '.join(faults)}") from error
    except yaml.YAMLError as error:
        raise ThermalStereoError(
            f"{source}: not valid YAML: {' '.join(str(error).split())}"
        ) from error


class Setting(BaseModel):
    """A group of values that users give, checked as it is made."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, **values: object) -> None:
        with blaming("setting"):
            super().__init__(**values)


def read_small_file(path: Path) -> bytes:
    """Read a calibration or a recipe. Anything large is some other file, given by mistake."""
    with path.open("rb") as file:
        content = file.read(MAX_SMALL_FILE + 1)
    if len(content) > MAX_SMALL_FILE:
        raise ThermalStereoError(
            f"over {MAX_SMALL_FILE >> 20} MB, too large to be this kind of file"
        )
    return content


def check_format_version(found: object, known: int) -> None:
    """Refuse a stored file that a later release wrote."""
    if str(found) != str(known):
        raise ThermalStereoError(
            f"format version {found} is not one that this release reads: upgrade the package"
        )


def parse_mapping(text: bytes) -> dict[str, Any]:
    """Parse a YAML mapping. Every scalar stays text, for the schema that knows its type."""
    # The base loader runs no constructors, so it also passes over OpenCV's `!!opencv-matrix`.
    mapping = yaml.load(text.replace(b"%YAML:", b"#"), yaml.BaseLoader)
    if not isinstance(mapping, dict):
        raise ThermalStereoError("expected YAML lines of the form `name: value`")
    return mapping


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path for a file or folder, which replaces `path` once the block succeeds."""
    with blaming(path):
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=target.parent) as scratch:
            partial = Path(scratch, target.name)
            yield partial
            partial.replace(target)


def refuse_to_overwrite(path: Path) -> None:
    """Refuse an output that is an existing file, or a folder with something in it."""
    with blaming(path):
        if path.is_file() or any(
            not left_over.name.startswith(PARTIAL_PREFIX) for left_over in path.glob("*")
        ):
            raise ThermalStereoError("already holds something: remove it or choose another output")
