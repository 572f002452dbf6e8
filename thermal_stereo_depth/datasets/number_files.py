"""Tables of numbers in text files, such as CATS's labels and point clouds, read piece by piece."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import blaming
from thermal_stereo_depth.progress import with_progress

_PIECE = 4 << 20  # Characters.
_NUMBER = r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|\.\d+(e[-+]?\d+)?|nan|inf)"
_FIRST_ROW = re.compile(
    rf"^[ \t]*{_NUMBER}([ \t,;]+{_NUMBER}){{2}}.*", re.IGNORECASE | re.MULTILINE
)


def read_rows(path: Path, columns: tuple[int, ...] | None = None) -> Iterator[Array]:
    """Yield float64 pieces of a table. Titles, headers and counts above it are passed over."""
    with blaming(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        pieces = iter(lambda: file.read(_PIECE) + file.readline(_PIECE), "")
        count = path.stat().st_size // _PIECE + 1
        spacing = None
        usecols: Any = columns  # NumPy 1's stubs leave out None.
        for piece in with_progress(pieces, path.name, count) if count > 2 else pieces:
            start = 0
            if spacing is None:
                first = _FIRST_ROW.search(piece)
                if first is None:
                    break
                start, spacing = first.start(), _spacing(piece[first.start() :][:100_000])
            if ",," in piece[start:] or ";;" in piece[start:]:
                raise ThermalStereoError("a row has an empty field: write NaN there")
            text = piece[start:].translate(spacing)
            try:
                if text.strip():
                    yield np.loadtxt(text.splitlines(), usecols=usecols, ndmin=2)
            except (ValueError, IndexError) as error:  # NumPy 1.21 has the latter for a short row.
                fault = re.split(r" at row|;", str(error))[0]
                raise ThermalStereoError(f"not a whole table of numbers: {fault}") from error
        if spacing is None:
            raise ThermalStereoError("holds no row of three or more numbers")


def _spacing(rows: str) -> dict[int, int]:
    """Return what turns separators into spaces. Commas that others separate are decimal ones."""
    decimal_commas = "." not in rows and re.search(r"\d[ \t;]+[-+\d]", rows)
    return str.maketrans(",;", ". " if decimal_commas else "  ")
