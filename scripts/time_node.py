"""Feeds the node raw 640x512 pairs over DDS, and measures the rate and latency of its outputs.

Run it as `scripts/with-ros jazzy python scripts/time_node.py`.
"""

import argparse
import itertools
import os
import statistics
import time
from functools import partial
from typing import Any

import psutil
import rclpy
from ament_index_python import get_package_prefix
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from stereo_msgs.msg import DisparityImage

from thermal_stereo_depth import DepthEstimator
from thermal_stereo_depth.evaluation.stopwatch import time_in_turns
from thermal_stereo_depth.ros.events import NO_PUBLISHER_EVENTS, NO_SUBSCRIPTION_EVENTS
from thermal_stereo_depth.ros.messages import MESSAGES
from thermal_stereo_depth.ros.transport import transport_profile
from thermal_stereo_depth.simulation.drive import Drive, simulated_rig

OUTPUTS = {"disparity": DisparityImage, "points2": PointCloud2}


class Robot(Node):
    """Two cameras, and a consumer of each output."""

    def __init__(self, rate: float) -> None:
        super().__init__("robot", start_parameter_services=False)
        drive = Drive(simulated_rig(), frames=4)
        header = MESSAGES.header(0, "left_camera")
        self._infos = MESSAGES.camera_infos(drive.rig, header, header)
        pairs = [drive.images(frame) for frame in range(drive.frames)]
        self._pairs = itertools.cycle([[MESSAGES.image(v, header) for v in pair] for pair in pairs])
        self._topics = [
            self.create_publisher(kind, f"{side}/{name}", 5, event_callbacks=NO_PUBLISHER_EVENTS)
            for kind, name in [(CameraInfo, "camera_info"), (Image, "image_raw")]
            for side in ("left", "right")
        ]
        self.latencies: dict[str, list[float]] = {topic: [] for topic in OUTPUTS}
        for topic, kind in OUTPUTS.items():
            self.create_subscription(
                kind,
                topic,
                partial(self._receive, topic),
                5,
                event_callbacks=NO_SUBSCRIPTION_EVENTS,
            )
        self.sent = 0
        self.create_timer(1 / rate, self._send)

    def _send(self) -> None:
        stamp = self.get_clock().now().to_msg()
        for topic, message in zip(self._topics, [*self._infos, *next(self._pairs)], strict=True):
            message.header.stamp = stamp
            topic.publish(message)
        self.sent += 1

    def _receive(self, topic: str, message: Any) -> None:
        age = self.get_clock().now() - Time.from_msg(message.header.stamp)
        self.latencies[topic].append(age.nanoseconds / 1e6)


def spin(executor: SingleThreadedExecutor, seconds: float) -> None:
    """Publish and receive for a while."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        executor.spin_once()


def time_estimator() -> float:
    """Return the estimator's own median, in milliseconds."""
    drive = Drive(simulated_rig(), frames=1)
    call = partial(DepthEstimator(drive.rig), *drive.images(0))
    return time_in_turns({"call": call}, 2)["call"].median_ms


def main() -> None:
    """Print the figures of one run."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=60)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    print(f"the estimator alone: {time_estimator():.1f} ms")
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = transport_profile()
    rclpy.init()
    robot, executor = Robot(arguments.rate), SingleThreadedExecutor()
    executor.add_node(robot)
    package, started = "thermal_stereo_depth", time.monotonic()
    with psutil.Popen([f"{get_package_prefix(package)}/lib/{package}/depth_node"]) as node:
        while not all(robot.latencies.values()) and node.poll() is None:
            executor.spin_once()
        print(f"first output after {time.monotonic() - started:.1f} s")
        robot.sent, robot.latencies = 0, {topic: [] for topic in OUTPUTS}
        node.cpu_percent()
        spin(executor, arguments.seconds)
        print(
            f"node: {node.cpu_percent():.0f}% of a core, {node.memory_info().rss >> 20} MB resident"
        )
        for subscription in list(robot.subscriptions):
            robot.destroy_subscription(subscription)
        sent = robot.sent
        spin(executor, 5)
        node.cpu_percent()
        spin(executor, 3)
        print(f"node, while no one subscribes: {node.cpu_percent():.0f}% of a core")
        node.terminate()
    for topic, ages in robot.latencies.items():
        print(
            f"{topic}: {len(ages)} of {sent}, {len(ages) / arguments.seconds:.1f} Hz, "
            f"median latency {statistics.median(ages):.1f} ms"
        )


if __name__ == "__main__":
    main()
