"""The node's outputs. Each is built only while someone subscribes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage
from tf2_msgs.msg import TFMessage

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.geometry.poses import is_rotation
from thermal_stereo_depth.geometry.rectification import is_identity
from thermal_stereo_depth.geometry.rig import StereoRig
from thermal_stereo_depth.networks.description import Search
from thermal_stereo_depth.outputs.pictures import preview
from thermal_stereo_depth.result import DepthResult
from thermal_stereo_depth.ros import messages

_TOPICS = {
    "disparity": DisparityImage,
    "depth/image": Image,
    "depth/camera_info": CameraInfo,
    "points2": PointCloud2,
    "confidence": Image,
    "left/image_rect": Image,
    "preview": Image,
}
_UNNAMED_FRAME = "left_camera"


class ResultPublishers:
    """Publishes results under the left image's stamp, in the rectified left frame."""

    def __init__(self, node: Node, points_stride: int, inputs: list[str]) -> None:
        policies = QoSPolicyKind.RELIABILITY, QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH
        overrides = QoSOverridingOptions(policies)
        try:
            self._publishers = {
                topic: node.create_publisher(kind, topic, 1, qos_overriding_options=overrides)
                for topic, kind in _TOPICS.items()
                if node.resolve_topic_name(topic) not in inputs  # As with left:=left/image_rect.
            }
        except RuntimeError as error:
            raise ThermalStereoError(f"qos_overrides: {error}") from error
        # tf2_ros's static broadcaster would keep the first rotation after a new calibration.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._transforms = node.create_publisher(TFMessage, "/tf_static", latched)
        self._announced: tuple[StereoRig, str] | None = None
        self._points_stride = points_stride

    @property
    def has_subscribers(self) -> bool:
        """Whether any output is wanted."""
        return any(publisher.get_subscription_count() for publisher in self._publishers.values())

    def announce_frame(self, rig: StereoRig, raw: Header) -> Header:
        """Return the outputs' header. Where rectification turns the view, publish that, once."""
        frame, rotation = (
            raw.frame_id.lstrip("/") or _UNNAMED_FRAME,
            rig.rectification.left_transform,
        )
        if is_identity(rotation):
            return Header(stamp=raw.stamp, frame_id=frame)
        header = Header(stamp=raw.stamp, frame_id=f"{frame}_rect")
        if self._announced != (rig, frame):
            self._announced = rig, frame
            if is_rotation(rotation):  # A homography is none, and its rig has no points to place.
                transform = messages.rotation_message(rotation.T, raw.stamp, frame, header.frame_id)
                self._transforms.publish(TFMessage(transforms=[transform]))
        return header

    def publish(
        self, result: DepthResult, search: Search, header: Header, raw_type: np.dtype[Any]
    ) -> None:
        """Publish what is wanted, disparity first."""
        rig = result.rig
        assert rig is not None
        self._offer("disparity", lambda: messages.disparity_message(result, rig, search, header))
        if result.has_depth:
            view = rig.rectification.view
            self._offer("depth/image", lambda: messages.image_message(_depth(result), header))
            self._offer("depth/camera_info", lambda: messages.view_info_message(view, header))
            self._offer(
                "points2", lambda: messages.cloud_message(result, self._points_stride, header)
            )
        self._offer("confidence", lambda: messages.image_message(result.confidence, header))
        self._offer(
            "left/image_rect", lambda: messages.image_message(_like(result.image, raw_type), header)
        )
        self._offer("preview", lambda: messages.image_message(preview(result), header))

    def _offer(self, topic: str, build: Callable[[], Any]) -> None:
        if topic in self._publishers and self._publishers[topic].get_subscription_count():
            self._publishers[topic].publish(build())


def _depth(result: DepthResult) -> Array:
    assert result.depth is not None
    return result.depth


def _like(image: Array, raw_type: np.dtype[Any]) -> Array:
    """Give a rectified image the camera's own 8 or 16 bits back."""
    return np.rint(image).astype(raw_type) if raw_type in (np.uint8, np.uint16) else image
