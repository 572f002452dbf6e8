"""Image files: two of them, or two folders whose files pair up by stem."""

from pathlib import Path

import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import blaming
from thermal_stereo_depth.images import read_image

IMAGE_SUFFIXES = frozenset({".png", ".tif", ".tiff", ".pgm", ".jpg", ".jpeg", ".bmp"})


def image_pairs(left: Path, right: Path) -> dict[str, tuple[Path, Path]]:
    """Return the pairs by name. A file without its partner is refused, never matched by order."""
    for path in (left, right):
        if not path.exists():
            raise ThermalStereoError(f"{path}: no such file or folder")
    if left.is_dir() != right.is_dir():
        raise ThermalStereoError(f"{left} and {right}: give two images or two folders")
    if not left.is_dir():
        return {left.stem: (left, right)}
    lefts, rights = _images_by_stem(left), _images_by_stem(right)
    if unpaired := sorted(lefts.keys() ^ rights.keys()):
        raise ThermalStereoError(
            f"{(lefts | rights)[unpaired[0]]} has no partner ({len(unpaired)} such files): "
            "give the left and right image of each pair the same name"
        )
    return {stem: (path, rights[stem]) for stem, path in lefts.items()}


def read_label(path: Path) -> Array:
    """Return float32 disparity, NaN where unknown, from a float .npy or a KITTI-style PNG."""
    if path.suffix.lower() == ".npy":
        with blaming(path):
            return np.load(path).astype(np.float32)
    scaled = read_image(path)
    return np.where(scaled > 0, scaled / 256, np.nan).astype(np.float32)


def _images_by_stem(folder: Path) -> dict[str, Path]:
    images: dict[str, Path] = {}
    with blaming(folder):
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."):
                other = images.setdefault(path.stem, path)
                if other != path:
                    raise ThermalStereoError(f"{other.name} and {path.name} share a stem: keep one")
        if not images:
            raise ThermalStereoError(f"holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return images
