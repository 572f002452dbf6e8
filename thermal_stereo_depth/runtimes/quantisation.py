"""Lowering an OpenVINO graph to 8 bits wherever the network bounds its own activations.

Bounds that are part of the network need no calibration, so fine-tuned weights are served alike.
"""

from typing import Any

import numpy as np

from thermal_stereo_depth.networks.embernet.layers import ACTIVATION_BOUND
from thermal_stereo_depth.runtimes.quiet_openvino import openvino

_ops = openvino.opset13
_KERNEL_LEVELS = 63  # With more, two products can overflow the 16-bit sums of a CPU without VNNI.
_KEEPS_VALUES = {"Concat", "Convert", "Interpolate", "Reshape", "Transpose"}


def quantise(graph: Any) -> None:
    """Round each bounded activation to 256 levels, and the kernels that read it likewise."""
    high = np.float32(ACTIVATION_BOUND)
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Clamp" and node.get_attributes()["max"] == high:
            low = np.float32(node.get_attributes()["min"] * 128 / 127)  # Zero stays exact.
            rounded = _ops.fake_quantize(node.input_value(0), low, high, low, high, 256)
            node.output(0).replace(rounded.output(0))
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Convolution" and _is_rounded(node.input_value(0).get_node()):
            kernel = node.input_value(1).get_node().get_data()
            largest = np.abs(kernel).max(tuple(range(1, kernel.ndim)), keepdims=True)
            step = largest / _KERNEL_LEVELS + 1e-20
            levels = _ops.constant(np.rint(kernel / step).astype(np.int8))
            restored = _ops.multiply(_ops.convert(levels, "f32"), step.astype(np.float32))
            node.input(1).replace_source_output(restored.output(0))
    graph.validate_nodes_and_infer_types()


def _is_rounded(node: Any) -> bool:
    while node.get_type_name() in _KEEPS_VALUES:
        node = node.input_value(0).get_node()
    return node.get_type_name() == "FakeQuantize"
