from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_stereo_depth import ThermalStereoError
from thermal_stereo_depth.streams.image_messages import ENCODINGS, pack_image


@given(st.sampled_from(sorted(ENCODINGS)), st.booleans(), st.integers(0, 7))
def test_padding_and_byte_order_are_taken_out(encoding, big, padding):
    element, channels = ENCODINGS[encoding]
    pixels = np.arange(3 * 5 * channels).reshape(3, -1).astype(element)
    rows = [
        row.astype((">" if big else "<") + element).tobytes() + b"\xff" * padding for row in pixels
    ]
    message = SimpleNamespace(
        height=3,
        width=5,
        encoding=encoding,
        is_bigendian=big,
        step=len(rows[0]),
        data=b"".join(rows),
    )
    assert pack_image(message).data.tobytes() == pixels.tobytes()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"data": bytes(29)}, "29 bytes"),
        ({"step": 5}, "step of 5"),
        ({"height": 0}, "5x0"),
        ({"encoding": "yuv422"}, "yuv422.*mono16"),
    ],
)
def test_impossible_layouts_are_refused(changes, reason):
    fields = {"height": 3, "width": 5, "encoding": "mono16", "is_bigendian": 0, "step": 10}
    with pytest.raises(ThermalStereoError, match=reason):
        pack_image(SimpleNamespace(**fields | {"data": bytes(30)} | changes))
