"""OpenVINO: the fast runtime for CPUs. It is compiled from the model's own TorchScript."""

import sys
import threading
from functools import lru_cache

import torch
from torch import Tensor, nn

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.networks.description import Search
from thermal_stereo_depth.networks.model_file import Model, quiet_torchscript

# Importing OpenVINO sends a usage event, unless its telemetry package seems to be missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402


class _FixedSearch(nn.Module):
    """A matcher whose search is constant, so that it folds out of the graph."""

    def __init__(self, matcher: nn.Module, search: Search) -> None:
        super().__init__()
        self.matcher, self.start, self.span = matcher, search.start, search.span

    def forward(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        return self.matcher(left, right, self.start, self.span)


class OpenVinoRuntime:
    """Compiles a model for each image size that it meets, and keeps the last few."""

    warm_up_calls = 1

    def __init__(self, model: Model, search: Search) -> None:
        self._core = openvino.Core()
        # EmberNet is built to bear 16 bits; FADNet carries whole disparities through its layers.
        native = self._core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
        self._precision = native if model.description.network == "embernet" else "f32"
        self.name = f"OpenVINO (cpu, {self._precision})"
        with quiet_torchscript():
            self._graph = torch.jit.freeze(
                torch.jit.script(_FixedSearch(model.matcher, search).eval())
            )
        self._request = lru_cache(4)(self._compile)
        self._lock = threading.Lock()

    def __call__(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Return disparity and confidence."""
        with self._lock:
            request = self._request(*left.shape)
            outputs = request.infer([left[None, None], right[None, None]], share_inputs=True)
        return outputs[0][0, 0], outputs[1][0, 0]

    def _compile(self, height: int, width: int) -> openvino.InferRequest:
        image = ([1, 1, height, width], openvino.Type.f32)
        with quiet_torchscript():
            converted = openvino.convert_model(self._graph, input=[image, image])
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": self._precision}
        return self._core.compile_model(converted, "CPU", settings).create_infer_request()
