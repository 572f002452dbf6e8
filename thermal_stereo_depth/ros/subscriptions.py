"""Subscriptions that take their quality of service from the publisher."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from thermal_stereo_depth.ros.events import NO_SUBSCRIPTION_EVENTS
from thermal_stereo_depth.streams.health import Source
from thermal_stereo_depth.streams.topic_names import (
    IMAGE_TOPICS,
    INFO_TOPICS,
    is_compressed,
    namespace_of,
)

_DEPTH = 5
_LINGERING_SECONDS = 1.0
_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}


class FollowingSubscription:
    """Reliable where all publishers are, else best effort.

    No fixed choice will do: a reliable subscriber hears nothing from a best-effort driver, and a
    best-effort one loses most large frames that a reliable driver would have sent again.
    """

    def __init__(self, node: Node, kind: type, name: str, callback: Callable[[Any], None]) -> None:
        self.topic = node.resolve_topic_name(name)
        self.is_best_effort = False
        self._node, self._kind, self._name, self._callback = node, kind, name, callback
        self._subscription: Any = None
        self._replaced: deque[tuple[float, Any]] = deque()  # When, and which.

    def follow(self) -> None:
        """Subscribe, or subscribe anew, to suit the present publishers."""
        self._destroy_replaced(before=time.monotonic() - _LINGERING_SECONDS)
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        self.is_best_effort = any(o.reliability == ReliabilityPolicy.BEST_EFFORT for o in offers)
        if not offers:
            return
        qos = QoSProfile(depth=_DEPTH)
        if self.is_best_effort:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if self._subscription is not None:
            if self._subscription.qos_profile == qos:
                return
            # A new driver may just be asking for this one's description. If it is gone by the
            # answer, Fast DDS holds back the next one's for a second.
            self._subscription.callback = lambda _: None
            self._replaced.append((time.monotonic(), self._subscription))
        self._subscription = self._node.create_subscription(
            self._kind, self._name, self._callback, qos, event_callbacks=NO_SUBSCRIPTION_EVENTS
        )

    def leave(self) -> None:
        """Unsubscribe, until the next `follow`."""
        self._destroy_replaced(before=math.inf)
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _destroy_replaced(self, *, before: float) -> None:
        while self._replaced and self._replaced[0][0] < before:
            self._node.destroy_subscription(self._replaced.popleft()[1])


class CameraSubscription:
    """The left (0) or right (1) images, raw or compressed, and the camera_info beside them."""

    def __init__(
        self, node: Node, side: int, on_image: Callable[[Any], None], on_info: Callable[[Any], None]
    ) -> None:
        name = IMAGE_TOPICS[side]
        kind = CompressedImage if is_compressed(node.resolve_topic_name(name)) else Image
        self.images = FollowingSubscription(node, kind, name, on_image)
        self.infos = FollowingSubscription(node, CameraInfo, _info_name(node, side), self._take)
        self.has_missed_infos = False  # Until the next one, the calibration may be stale.
        self._on_info, self._info_times = on_info, deque([0.0] * 3, maxlen=3)

    def follow(self, *, is_asleep: bool) -> None:
        """Keep the subscriptions that are needed suited to their publishers."""
        if not (is_asleep and self.has_missed_infos):
            self.infos.follow()
        if not is_asleep:
            self.images.follow()

    def leave(self) -> None:
        """Drop the images, and camera_info if it repeats: a single one would be missed for good."""
        self.images.leave()
        if time.monotonic() - self._info_times[0] < 0.5:
            self.infos.leave()
            self.has_missed_infos = True

    def source(self) -> Source:
        """Describe the camera for the diagnostics."""
        return Source(self.images.topic, self.infos.topic, self.images.is_best_effort)

    def _take(self, info: CameraInfo) -> None:
        self._info_times.append(time.monotonic())
        self.has_missed_infos = False
        self._on_info(info)


def _info_name(node: Node, side: int) -> str:
    """Follow the images to their namespace, unless remapped or both cameras share that one."""
    name = INFO_TOPICS[side]
    namespaces = [namespace_of(node.resolve_topic_name(topic)) for topic in IMAGE_TOPICS]
    stays = is_remapped(node, name) or namespaces[0] == namespaces[1]
    return name if stays else f"{namespaces[side]}/camera_info"


def is_remapped(node: Node, name: str) -> bool:
    """Whether a topic has been given another name."""
    return node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True)


def foreign_image_topics(node: Node) -> list[str]:
    """Return the image topics that other nodes publish."""
    own = {publisher.topic_name for publisher in node.publishers}
    return sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if _IMAGE_TYPES.intersection(types) and topic not in own and node.count_publishers(topic)
    )
