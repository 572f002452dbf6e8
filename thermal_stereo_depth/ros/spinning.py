"""Running a node until Ctrl-C."""

import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from thermal_stereo_depth.errors import ThermalStereoError


def spin_until_stopped(make_node: Callable[[], Node]) -> None:
    """Spin a node, and take it down in order on SIGINT or SIGTERM. Bad input ends in one line."""
    # rclpy's own handler would end the context while the node's threads still publish.
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stops.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not stops:
                executor.spin_once(timeout_sec=0.2)
        finally:
            node.destroy_node()
    except ThermalStereoError as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.shutdown()
