"""Checking a sensor_msgs/Image, and putting it in the one form that every decoder reads alike."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.images import decode_image

ENCODINGS = {  # Element type and channels. Of those alike, the first is the one to write.
    "mono8": ("u1", 1),
    "mono16": ("u2", 1),
    "8UC1": ("u1", 1),
    "16UC1": ("u2", 1),
    "16SC1": ("i2", 1),
    "32FC1": ("f4", 1),
    "64FC1": ("f8", 1),
    "bgr8": ("u1", 3),
    "rgb8": ("u1", 3),
    "8UC3": ("u1", 3),
    "bgra8": ("u1", 4),
    "rgba8": ("u1", 4),
}


@dataclass(frozen=True)
class PackedImage:
    """The fields of an Image with no row padding, in this machine's byte order."""

    height: int
    width: int
    encoding: str
    step: int
    data: Array
    is_bigendian: bool = sys.byteorder == "big"


def pack_image(message: Any) -> PackedImage:
    """Check an Image. Some cv_bridge releases misread padding, or raise on foreign byte order."""
    if message.encoding not in ENCODINGS:
        raise ThermalStereoError(
            f"encoding {message.encoding!r} is not supported: publish one of {', '.join(ENCODINGS)}"
        )
    element, channels = ENCODINGS[message.encoding]
    stored = np.dtype(element).newbyteorder(">" if message.is_bigendian else "<")
    height, width, step = message.height, message.width, message.step
    row_bytes = width * channels * stored.itemsize
    data = np.frombuffer(message.data, np.uint8)
    if not height or not width or step < row_bytes or data.size < height * step:
        raise ThermalStereoError(
            f"{data.size} bytes with a step of {step} do not hold a {width}x{height} "
            f"{message.encoding} image: check the driver"
        )
    rows = np.ascontiguousarray(data[: height * step].reshape(height, step)[:, :row_bytes])
    native = rows.view(stored).astype(element, copy=False)
    return PackedImage(height, width, message.encoding, row_bytes, native.view(np.uint8).ravel())


def pixels_of(message: Any) -> Array:
    """Return the pixels of an Image or a CompressedImage, where there is no cv_bridge to do it."""
    if hasattr(message, "format"):
        return decode_image(np.frombuffer(message.data, np.uint8))
    packed = pack_image(message)
    element, channels = ENCODINGS[packed.encoding]
    pixels = packed.data.view(element).reshape(packed.height, packed.width, channels)
    return pixels[..., 0] if channels == 1 else pixels


def encoding_of(pixels: Array) -> str:
    """Return the encoding of an array in OpenCV's order of channels."""
    layout = pixels.dtype.str[1:], 1 if pixels.ndim == 2 else pixels.shape[2]
    for encoding, known in ENCODINGS.items():
        if known == layout:
            return encoding
    raise ThermalStereoError(f"no encoding holds {layout[1]} channels of {pixels.dtype}")
