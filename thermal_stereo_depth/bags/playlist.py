"""The part of a bag that the depth node has use for, under the names that it listens to.

Nothing else is played: a recording may also hold commands to a robot's motors.
"""

from collections.abc import Callable, Iterator

from thermal_stereo_depth.bags import messages
from thermal_stereo_depth.bags.bag import Bag
from thermal_stereo_depth.bags.calibration import camera_infos, static_transforms
from thermal_stereo_depth.bags.messages import MESSAGES, Record
from thermal_stereo_depth.bags.topics import Topics
from thermal_stereo_depth.bags.writer import STATIC_TRANSFORMS
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.streams.image_messages import pixels_of

IMAGE_TOPICS = "left/image_raw", "right/image_raw"
INFO_TOPICS = "left/camera_info", "right/camera_info"
_LIDAR_TOPIC, _MOVING_TRANSFORMS = "lidar/points", "/tf"


class Playlist:
    """`kinds` are the types of the node's topics, and `opening` is what it needs before a pair."""

    def __init__(self, bag: Bag, topics: Topics) -> None:
        self._bag = bag
        self._names = dict(zip(topics.images, IMAGE_TOPICS, strict=True))
        self._names |= zip(topics.infos, INFO_TOPICS, strict=False)
        self.kinds = dict.fromkeys(IMAGE_TOPICS, messages.IMAGE)
        self.kinds |= dict.fromkeys(INFO_TOPICS[: len(topics.infos)], messages.CAMERA_INFO)
        self.kinds[STATIC_TRANSFORMS] = messages.TRANSFORMS
        if topics.lidar:
            self._names[topics.lidar], self.kinds[_LIDAR_TOPIC] = _LIDAR_TOPIC, messages.CLOUD
        if _MOVING_TRANSFORMS in bag.topics(messages.TRANSFORMS):
            self._names[_MOVING_TRANSFORMS] = _MOVING_TRANSFORMS
            self.kinds[_MOVING_TRANSFORMS] = messages.TRANSFORMS

        # One message with every static transform, since a latched topic keeps only its last.
        chain = MESSAGES.new(messages.TRANSFORMS, transforms=[*static_transforms(bag).values()])
        self.opening = [Record.of(STATIC_TRANSFORMS, 0, chain)]
        if topics.infos:
            infos = zip(INFO_TOPICS, camera_infos(bag, topics), strict=True)
            self.opening += [Record.of(topic, 0, info) for topic, info in infos]

    def lap(self, on_fault: Callable[[str], None]) -> Iterator[Record]:
        """Yield the recording once, less the messages that cannot be read."""
        for record in self._bag.records(self._names):
            name = self._names[record.topic]
            try:
                message = record.message()
                if record.kind == messages.COMPRESSED_IMAGE:
                    message = MESSAGES.image(pixels_of(message), message.header)
            except ThermalStereoError as error:
                on_fault(f"{record.topic}: {error}")
            else:
                yield Record.of(name, record.time, message)
