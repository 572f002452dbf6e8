"""The one import of OpenVINO, which sends a usage event unless its telemetry seems missing."""

import sys

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

__all__ = ["openvino"]
