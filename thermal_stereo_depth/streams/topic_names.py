"""The names of the node's inputs, and what ROS's conventions let a topic's name tell."""

IMAGE_TOPICS = "left/image_raw", "right/image_raw"
INFO_TOPICS = "left/camera_info", "right/camera_info"
LIDAR_TOPIC = "lidar/points"
_COMPRESSED = "/compressed"


def is_compressed(topic: str) -> bool:
    """Whether a topic has the name that image_transport gives to a CompressedImage."""
    return topic.endswith(_COMPRESSED)


def is_rectified(topic: str) -> bool:
    """Whether an image topic has the name that ROS gives to rectified images."""
    return "/image_rect" in topic


def namespace_of(topic: str) -> str:
    """Return the namespace that a camera's images, compressed or not, share with its info."""
    return topic.removesuffix(_COMPRESSED).rpartition("/")[0]
