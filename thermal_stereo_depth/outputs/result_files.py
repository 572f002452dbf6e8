"""Writing results to disk."""

from pathlib import Path

import cv2
import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.files import replacing
from thermal_stereo_depth.outputs.pictures import grey_picture, preview
from thermal_stereo_depth.result import DepthResult

_VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])
_PLY_HEADER = """ply
format binary_little_endian 1.0
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""


def write_result(result: DepthResult, folder: Path, name: str) -> None:
    """Write one pair's disparity and preview, and with a metric rig its depth and points."""
    trusted = np.where(result.valid, result.disparity, np.float32(np.nan))
    write_array(trusted, folder / "disparity" / f"{name}.npy")
    write_picture(preview(result), folder / "preview" / f"{name}.png")
    if result.depth is not None:
        write_array(result.depth, folder / "depth" / f"{name}.npy")
        write_ply(result, folder / "points" / f"{name}.ply")


def write_array(array: Array, path: Path) -> None:
    """Write a .npy file."""
    with replacing(path) as partial:
        np.save(partial, array)


def write_picture(picture: Array, path: Path) -> None:
    """Write an image in the format that the path's suffix names."""
    with replacing(path) as partial:
        partial.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())


def write_ply(result: DepthResult, path: Path) -> None:
    """Write the valid points, shaded by their warmth."""
    kept = np.flatnonzero(result.valid)
    vertices = np.empty(len(kept), _VERTEX)
    vertices["position"] = result.points().reshape(-1, 3).take(kept, 0)
    vertices["colour"] = grey_picture(result.image).reshape(-1, 3).take(kept, 0)
    with replacing(path) as partial:
        partial.write_bytes(_PLY_HEADER.format(len(vertices)).encode() + vertices.tobytes())
