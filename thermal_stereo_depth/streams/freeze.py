"""Noticing a camera that repeats its last picture under new stamps, as it does behind a shutter."""

from typing import Any

import numpy as np

from thermal_stereo_depth.arrays import Array

_RIM = 16  # This part of the data at each end is passed over: telemetry counts on in a freeze.
_LAYOUTS = 8


class RepeatFinder:
    """One camera's last picture. Sensor noise keeps two real exposures from ever being equal."""

    def __init__(self) -> None:
        self.has_changed = False  # If not, the source may be a test image.
        self._last: dict[tuple[object, ...], Array] = {}  # By layout.

    def is_repeat(self, message: Any) -> bool:
        """Take an Image or a CompressedImage, and return whether it shows the last one again."""
        data = np.frombuffer(message.data, np.uint8)
        # A broken frame in a freeze must not make the next repeat look new.
        is_raw = hasattr(message, "encoding")
        layout = (message.encoding, message.width, message.height, data.size) if is_raw else ()
        picture = data[data.size // _RIM : data.size - data.size // _RIM]
        last, self._last[layout] = self._last.pop(layout, None), picture
        if len(self._last) > _LAYOUTS:
            del self._last[next(iter(self._last))]
        if (
            last is None
            or not picture.size
            or (is_raw and data.size < message.height * message.step)
        ):
            return False
        is_same = np.array_equal(last, picture)
        self.has_changed |= not is_same
        return is_same
