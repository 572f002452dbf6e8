"""The size that an image's header declares. OpenCV tells it only after decoding all of it."""

import re
from contextlib import suppress
from struct import calcsize, error, unpack_from

_PGM = re.compile(rb"P[1-6](?:\s|#.*\n)+(\d{1,10})(?:\s|#.*\n)+(\d{1,10})\s")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_TIFF_INTEGERS = {3: "H", 4: "I", 16: "Q"}


def declared_size(content: bytes) -> tuple[int, int] | None:
    """Return the width and height of a PNG, BMP, PGM, JPEG or TIFF; None for anything else."""
    with suppress(error, LookupError, OverflowError):
        if content.startswith(b"\x89PNG"):
            return unpack_from(">II", content, 16)
        if content.startswith(b"BM"):
            width, height = unpack_from("<ii", content, 18)
            return width, abs(height)  # Negative where the rows run from the top.
        if found := _PGM.match(content):
            return int(found[1]), int(found[2])
        if content.startswith(b"\xff\xd8"):
            return _jpeg_size(content)
        if content.startswith((b"II", b"MM")):
            return _tiff_size(content)
    return None


def _jpeg_size(content: bytes) -> tuple[int, int]:
    at = 2
    while (marker := content[at + 1]) not in _JPEG_FRAMES:
        at += 1 if marker == 0xFF else 2 + unpack_from(">H", content, at + 2)[0]
    height, width = unpack_from(">HH", content, at + 5)
    return width, height


def _tiff_size(content: bytes) -> tuple[int, int]:
    order = "<" if content.startswith(b"II") else ">"
    is_big = b"+" in content[2:4]
    offset, counter = (order + "Q", order + "Q") if is_big else (order + "I", order + "H")
    word = calcsize(offset)
    at, sides = unpack_from(offset, content, word)[0] + calcsize(counter), dict[int, int]()
    while len(sides) < 2:
        tag, kind = unpack_from(order + "HH", content, at)
        if tag in (_TIFF_WIDTH, _TIFF_HEIGHT):
            sides[tag] = unpack_from(order + _TIFF_INTEGERS[kind], content, at + 4 + word)[0]
        at += 4 + 2 * word
    return sides[_TIFF_WIDTH], sides[_TIFF_HEIGHT]
