"""The one door for images: decoding them, and reducing what cameras send to one grey channel."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import MEGABYTE, blaming, check_file_size
from thermal_stereo_depth.stuck_pixels import mend_stuck_pixels

MIN_SIDE, MAX_SIDE = 32, 4096
MAX_IMAGE_FILE = 512 * MEGABYTE
_COLOUR_TOLERANCE = 3.0  # Mean gap between channels, in 8-bit levels, that JPEG may leave in grey.
_LARGEST_VALUE = 1e30  # Differences of larger values overflow float32.
_PGM = re.compile(rb"P[1-6](?:\s|#.*\n)+(\d{1,10})(?:\s|#.*\n)+(\d{1,10})\s")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_TIFF_INTEGERS = {3: "H", 4: "I", 16: "Q"}


def decode_image(encoded: Array) -> Array:
    """Decode the bytes of a PNG, TIFF, PGM, JPEG or BMP, at its full bit depth."""
    content = encoded.tobytes()
    size = declared_size(content)
    if size and max(size) > MAX_SIDE:
        check_size(size)
    if size and not _lacks_its_end(content):
        with suppress(cv2.error):
            if (image := cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)) is not None:
                return image
    raise ThermalStereoError("not a whole PNG, TIFF, PGM, JPEG or BMP image: save it again as one")


def declared_size(content: bytes) -> tuple[int, int] | None:
    """Return the width and height in a header.

    OpenCV tells them only after decoding it all, and Pillow does not open every float TIFF.
    """
    with suppress(struct.error, LookupError, OverflowError):
        if content.startswith(b"\x89PNG"):
            return struct.unpack_from(">II", content, 16)
        if content.startswith(b"BM"):
            width, height = struct.unpack_from("<ii", content, 18)
            return width, abs(height)  # Negative where the rows run from the top.
        if found := _PGM.match(content):
            return int(found[1]), int(found[2])
        if content.startswith(b"\xff\xd8"):
            return _jpeg_size(content)
        if content.startswith((b"II", b"MM")):
            return _tiff_size(content)
    return None


def _lacks_its_end(content: bytes) -> bool:
    """OpenCV 4.5 makes up the rows that a JPEG has lost, and libpng prints its own complaint."""
    if content.startswith(b"\xff\xd8"):
        return content.rfind(b"\xff\xd9") <= content.rfind(b"\xff\xda")  # No end after a scan.
    return content.startswith(b"\x89PNG") and content.rfind(b"IEND") < 0


def _jpeg_size(content: bytes) -> tuple[int, int]:
    at = 2
    while (marker := content[at + 1]) not in _JPEG_FRAMES:
        at += 1 if marker == 0xFF else 2 + struct.unpack_from(">H", content, at + 2)[0]
    height, width = struct.unpack_from(">HH", content, at + 5)
    return width, height


def _tiff_size(content: bytes) -> tuple[int, int]:
    pages = list(islice(_tiff_pages(content), 2))
    if pages[1:] == [pages[0]]:  # A page of another size is a thumbnail.
        raise ThermalStereoError("is a TIFF of several frames: save each as a file of its own")
    return pages[0]


def _tiff_pages(content: bytes) -> Iterator[tuple[int, int]]:
    order = "<" if content.startswith(b"II") else ">"
    is_big = b"+" in content[2:4]
    offset, counter = (order + "Q", order + "Q") if is_big else (order + "I", order + "H")
    word = at = struct.calcsize(offset)
    while page := struct.unpack_from(offset, content, at)[0]:
        at, sides = page + struct.calcsize(counter), {}
        for _ in range(struct.unpack_from(counter, content, page)[0]):
            tag, kind = struct.unpack_from(order + "HH", content, at)
            if tag in (_TIFF_WIDTH, _TIFF_HEIGHT):
                [sides[tag]] = struct.unpack_from(
                    order + _TIFF_INTEGERS[kind], content, at + 4 + word
                )
            at += 4 + 2 * word
        yield sides[_TIFF_WIDTH], sides[_TIFF_HEIGHT]


def read_image(path: Path) -> Array:
    """Read an image file, at its full bit depth."""
    with blaming(path):
        check_file_size(path.stat().st_size, MAX_IMAGE_FILE)
        return decode_image(np.fromfile(path, np.uint8))


def check_size(size: tuple[int, int]) -> None:
    """Refuse a width and height outside the limits."""
    if not all(MIN_SIDE <= side <= MAX_SIDE for side in size):
        raise ThermalStereoError(
            f"a size of {size[0]}x{size[1]} is not supported: "
            f"each side must be from {MIN_SIDE} to {MAX_SIDE}"
        )


def grey_pair(left: Array, right: Array) -> Array:
    """Return a float32 2xHxW copy of both images without stuck pixels, or refuse them."""
    with blaming("left image"):
        left = _grey(np.asarray(left))
    with blaming("right image"):
        right = _grey(np.asarray(right))
    if left.shape != right.shape:
        raise ThermalStereoError(
            f"the left image is {left.shape[1]}x{left.shape[0]} and the right one is "
            f"{right.shape[1]}x{right.shape[0]}: set both cameras to one size"
        )
    pair = np.empty((2, *left.shape), np.float32)
    pair[0], pair[1] = left, right
    for image in pair:
        mend_stuck_pixels(image)
    return pair


def _grey(image: Array) -> Array:
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4) or image.dtype.kind not in "uif":
        raise ThermalStereoError(
            f"an array of {image.dtype} with shape {image.shape} is no image: "
            "give numbers, as height x width with 1, 3 or 4 channels"
        )
    check_size((image.shape[1], image.shape[0]))
    if channels > 1:
        _refuse_colour(image[::4, ::4, :3].astype(np.float32))
    if image.ndim == 3:
        image = image[:, :, channels // 3]  # Green, of colour channels: compression spares it most.
    if image.dtype.kind == "f" and not float(np.abs(image).max()) < _LARGEST_VALUE:
        raise ThermalStereoError("has NaN or infinite pixels: have the driver fill them in")
    return image


def _refuse_colour(pixels: Array) -> None:
    if np.ptp(pixels, axis=2).mean() > _COLOUR_TOLERANCE / 255 * np.ptp(pixels):
        raise ThermalStereoError(
            "is in colour, and a false-colour palette cannot be matched as grey: "
            "set the camera to white-hot or to raw 16-bit output"
        )
