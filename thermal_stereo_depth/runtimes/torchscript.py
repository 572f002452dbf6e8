"""TorchScript: the runtime for CUDA, and on the CPU the reference for all others."""

import copy

import torch

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.networks.description import Search
from thermal_stereo_depth.networks.model_file import Model


class TorchScriptRuntime:
    """Runs a model in float32 on one of PyTorch's devices."""

    warm_up_calls = 3  # TorchScript profiles a graph, and then optimises it.

    def __init__(self, model: Model, search: Search, device: torch.device) -> None:
        self.name = f"TorchScript ({device})"
        with torch.no_grad():  # Else the copied weights would track gradients.
            self._matcher = copy.deepcopy(model.matcher).to(device)
        self._search, self._device = search, device

    def __call__(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Return disparity and confidence."""
        images = (torch.from_numpy(image)[None, None].to(self._device) for image in (left, right))
        with torch.inference_mode():
            outputs = self._matcher(*images, self._search.start, self._search.span)
            disparity, confidence = torch.cat(outputs)[:, 0].cpu().numpy()
        return disparity, confidence
