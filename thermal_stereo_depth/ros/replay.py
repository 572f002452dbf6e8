"""Plays the simulated drive on the topics that a pair of camera drivers would use."""

from functools import cache

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from thermal_stereo_depth.ros.messages import camera_info_messages, image_message
from thermal_stereo_depth.simulation.drive import DEMO_SEED, Drive, simulated_rig

_FRAMES, _RATE = 40, 15.0
_SIDES = "left", "right"


class ReplayNode(Node):
    """Loops the drive. The first lap is slow, since each frame is rendered as it falls due."""

    def __init__(self) -> None:
        super().__init__("replay")
        rig = simulated_rig()
        self._images = cache(Drive(rig, _FRAMES, DEMO_SEED).images)
        self._played = 0
        self._infos = camera_info_messages(rig)
        self._image_topics = [self.create_publisher(Image, f"{s}/image_raw", 5) for s in _SIDES]
        self._info_topics = [
            self.create_publisher(CameraInfo, f"{s}/camera_info", 5) for s in _SIDES
        ]
        self.create_timer(1 / _RATE, self._publish)

    def _publish(self) -> None:
        images = self._images(self._played % _FRAMES)
        self._played += 1
        stamp = self.get_clock().now().to_msg()
        for side, name in enumerate(_SIDES):
            header = self._infos[side].header = Header(stamp=stamp, frame_id=f"{name}_camera")
            self._info_topics[side].publish(self._infos[side])
            self._image_topics[side].publish(image_message(images[side], header))
