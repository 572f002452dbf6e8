"""Noticing a camera that repeats its last picture under new stamps, as it does behind a shutter."""

from typing import Any

import numpy as np

from thermal_stereo_depth.arrays import Array

_RIM = 16  # This part of the data at each end is passed over: telemetry counts on in a freeze.


class RepeatFinder:
    """One camera's last picture. Sensor noise keeps two real exposures from ever being equal."""

    def __init__(self) -> None:
        self.has_changed = False  # If not, the source may be a test image.
        self._last: Array | None = None

    def is_repeat(self, message: Any) -> bool:
        """Take an Image or a CompressedImage, and return whether it shows the last one again."""
        data = np.frombuffer(message.data, np.uint8)
        if data.size < max(getattr(message, "height", 0) * getattr(message, "step", 0), 1):
            return False  # It is refused later, and must not make the next repeat look new.
        last, self._last = self._last, data[data.size // _RIM : data.size - data.size // _RIM]
        if last is None:
            return False
        is_same = np.array_equal(last, self._last)
        self.has_changed |= not is_same
        return is_same
