"""The rest of a robot: cameras that feed the launched node, and consumers of what it publishes."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from synthetic import BASELINE, CENTRE, FOCAL, camera_info_fields, wall_pair

import numpy as np
import pytest
import yaml

rclpy = pytest.importorskip(
    "rclpy",
    reason="node tests need ROS 2: `scripts/with-ros jazzy python -m pytest test/ros`",
)
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

SIDES = ("left", "right")
OUTPUTS = {
    "disparity": DisparityImage,
    "depth/image": Image,
    "depth/camera_info": CameraInfo,
    "points2": PointCloud2,
    "confidence": Image,
    "left/image_rect": Image,
    "preview": Image,
}
ELEMENTS = {"mono8": "u1", "mono16": "u2", "32FC1": "f4", "bgr8": "u1"}
PATIENCE = 120
_names = itertools.count()


def image(array, encoding="mono16", padding=0):
    rows = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    message = Image(height=len(array), width=array.shape[1], encoding=encoding, step=rows.shape[1])
    message.is_bigendian = int(array.dtype.byteorder == ">")
    message.data.frombytes(rows.tobytes())
    return message


def wall(disparity):
    return [image(view) for view in wall_pair(disparity)]


def pixels(message):
    values = np.frombuffer(message.data, ELEMENTS[message.encoding])
    return values.reshape(message.height, message.width, -1).squeeze()


def cloud(message):
    assert [(f.name, f.offset, f.datatype) for f in message.fields] == [
        (name, 4 * index, 7) for index, name in enumerate(["x", "y", "z", "intensity"])
    ]
    assert message.row_step == 16 * message.width
    return np.frombuffer(message.data, "f4").reshape(message.height, message.width, 4)


def wall_disparity(message):
    return round(float(np.median(pixels(message.image)[CENTRE])))


def camera_info(**changes):
    fields = camera_info_fields(**changes)
    return CameraInfo(
        width=fields["image_width"],
        height=fields["image_height"],
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=fields["camera_matrix"]["data"],
        r=fields["rectification_matrix"]["data"],
        p=fields["projection_matrix"]["data"],
    )


def wall_infos():
    return [camera_info(), camera_info(tx=-FOCAL * BASELINE)]


def seconds(header):
    return round(header.stamp.sec + header.stamp.nanosec * 1e-9, 6)


class Bench:
    """Launches the node in a namespace of its own, and talks to it from this process."""

    def __init__(self, folder, parameters=None, environment=None, **arguments):
        self.namespace = f"/rig{next(_names)}"
        if parameters:
            arguments["params_file"] = folder / "parameters.yaml"
            arguments["params_file"].write_text(
                yaml.safe_dump({"/**": {"ros__parameters": parameters}})
            )
        words = [
            f"{name}:={value}" for name, value in {**arguments, "namespace": self.namespace}.items()
        ]
        self._log = folder / f"{self.namespace[1:]}.log"
        self.process = subprocess.Popen(
            [sys.executable, "-u", Path(__file__).with_name("launch_file.py"), *words],
            stdout=self._log.open("w"),
            stderr=subprocess.STDOUT,
            env=os.environ | (environment or {}),
            start_new_session=True,
        )
        if not rclpy.ok():
            rclpy.init()
        self.node = rclpy.create_node("bench", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.received, self.cameras, self.clock = defaultdict(list), [], 100.0
        self._statuses = []
        self._noise = {side: itertools.cycle(range(16)) for side in SIDES}
        self.watch = self.node.create_subscription(
            DiagnosticArray, "/diagnostics", self._on_diagnostics, 10
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)
        try:
            self.process.wait(PATIENCE)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            print(self.log)
            self._executor.shutdown()
            self.node.destroy_node()

    @property
    def log(self):
        return self._log.read_text()

    def children(self):
        return psutil.Process(self.process.pid).children()

    def _on_diagnostics(self, message):
        self._statuses += [s for s in message.status if s.name.startswith(f"{self.namespace}/")]

    def spin(self, duration):
        end = time.monotonic() + duration
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def wait_for(self, condition, meanwhile=None):
        end = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < end, f"timed out; last status: {self._statuses[-1:]}"
            if meanwhile:
                meanwhile()
            self.spin(0.1 if meanwhile else 0.01)
        return found

    def listen(self, *topics):
        for topic in topics:
            kind = DisparityImage if topic == "lidar/disparity" else OUTPUTS[topic]
            self.node.create_subscription(kind, topic, self.received[topic].append, 100)

    def plug_in(self, qos=20, kind=Image, topic="{}/image_raw"):
        """Start the camera drivers, or restart them, and wait for the node to subscribe."""
        for publisher in self.cameras:
            self.node.destroy_publisher(publisher)
        self.cameras = [self.node.create_publisher(kind, topic.format(side), qos) for side in SIDES]
        self.wait_for(lambda: all(camera.get_subscription_count() for camera in self.cameras))

    def describe(self, infos, topic="{}/camera_info"):
        """Publish camera_info once."""
        for side, info in zip(SIDES, infos, strict=True):
            known = [p for p in self.node.publishers if p.topic == topic.format(side)]
            publisher = (
                known[0] if known else self.node.create_publisher(CameraInfo, topic.format(side), 5)
            )
            self.wait_for(publisher.get_subscription_count)
            self.spin(0.3)  # The node's side of the match may come a moment after this one.
            publisher.publish(info)

    def send(self, messages, stamp=None, right_late=0.0, frozen=()):
        """Publish a pair, of which either side may be None, and return its stamp.

        One pixel flickers, as a stand-in for sensor noise, except on the `frozen` sides.
        """
        self.clock = round(self.clock + 0.1 if stamp is None else stamp, 6)
        for side, camera, message, late in zip(
            SIDES, self.cameras, messages, (0, right_late), strict=True
        ):
            if message is not None:
                if isinstance(message, Image) and side not in frozen:
                    middle = message.height // 2 * message.step + message.is_bigendian
                    message.data[middle] = message.data[middle] & 0xF0 | next(self._noise[side])
                moment = Time(nanoseconds=round((self.clock + late) * 1e9))
                message.header = Header(stamp=moment.to_msg(), frame_id=f"{side}_optical")
                camera.publish(message)
        return self.clock

    def exchange(self, messages, right_late=0.0):
        """Send a pair until every topic listened to has answered one copy; return those answers."""
        stamps = []

        def answers():
            for stamp in stamps:
                found = {
                    t: m
                    for t, got in self.received.items()
                    for m in got
                    if seconds(m.header) == stamp
                }
                if len(found) == len(self.received):
                    return found
            return None

        for got in self.received.values():
            got.clear()
        return self.wait_for(answers, lambda: stamps.append(self.send(messages, None, right_late)))

    def status(self, containing="", meanwhile=None, of="depth_node"):
        """Wait for a new diagnostic of the node, or its `lidar`, that holds some text."""
        self._statuses.clear()
        return self.wait_for(
            lambda: [s for s in self._statuses if s.name.endswith(of) and containing in s.message],
            meanwhile,
        )[0]

    def count(self, name):
        """Return one of the node's totals, once what was sent has been dealt with."""
        self.spin(0.5)
        return int({value.key: value.value for value in self.status().values}[name])
