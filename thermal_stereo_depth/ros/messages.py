"""Between arrays and ROS messages."""

from typing import Any

import cv2
import numpy as np
from cv_bridge import CvBridge
from geometry_msgs.msg import Quaternion, TransformStamped
from sensor_msgs.msg import (
    CameraInfo,
    CompressedImage,
    Image,
    PointCloud2,
    PointField,
    RegionOfInterest,
)
from sensor_msgs_py.point_cloud2 import create_cloud
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.geometry.camera import Camera
from thermal_stereo_depth.geometry.poses import quaternion_from_rotation
from thermal_stereo_depth.geometry.rig import StereoRig
from thermal_stereo_depth.images import decode_image
from thermal_stereo_depth.networks.description import Search
from thermal_stereo_depth.result import DepthResult
from thermal_stereo_depth.streams.image_messages import pack_image

_BRIDGE = CvBridge()
_POINT_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(["x", "y", "z", "intensity"])
]
_POINT = np.dtype([(field.name, np.float32) for field in _POINT_FIELDS])
_ENCODINGS = {
    ("uint8", 2): "mono8",
    ("uint16", 2): "mono16",
    ("float32", 2): "32FC1",
    ("uint8", 3): "bgr8",
}


def array_from_message(message: Image | CompressedImage) -> Array:
    """Return the pixels as the camera sent them. cv_bridge's conversions would flatten them."""
    if isinstance(message, CompressedImage):
        return decode_image(np.frombuffer(message.data, np.uint8))
    return _BRIDGE.imgmsg_to_cv2(pack_image(message), "passthrough")


def image_message(image: Array, header: Header) -> Image:
    """Return a mono8, mono16, 32FC1 or bgr8 image."""
    encoding = _ENCODINGS[image.dtype.name, image.ndim]
    height, width = image.shape[:2]
    message = Image(
        header=header, height=height, width=width, encoding=encoding, step=image[0].nbytes
    )
    # Assigning bytes, as cv_bridge may, checks them one by one on Humble: 28 ms an image.
    message.data.frombytes(np.ascontiguousarray(image).data.cast("B"))
    return message


def disparity_message(
    result: DepthResult, rig: StereoRig, search: Search, header: Header
) -> DisparityImage:
    """Return disparity with invalid pixels at `min_disparity - 1`, and t = 0 without a scale."""
    x, y, width, height = cv2.boundingRect(result.valid.view(np.uint8))
    marked = np.where(result.valid, result.disparity, np.float32(search.start - 1))
    return DisparityImage(
        header=header,
        image=image_message(marked, header),
        f=rig.focal_length,
        t=rig.baseline or 0.0,
        valid_window=RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height),
        min_disparity=float(search.start),
        max_disparity=float(search.stop),
        delta_d=0.25,
    )


def cloud_message(result: DepthResult, stride: int, header: Header) -> PointCloud2:
    """Return an organised cloud whose intensity is the rectified left image."""
    points = np.dstack([result.points(stride), result.image[::stride, ::stride]])
    # `create_cloud` swaps the sides of an organised array, so it is given a flat one.
    cloud = create_cloud(header, _POINT_FIELDS, points.view(_POINT).ravel())
    cloud.height, cloud.width = points.shape[:2]
    cloud.row_step = cloud.width * cloud.point_step
    return cloud


def view_info_message(view: Camera, header: Header) -> CameraInfo:
    """Describe a rectified view."""
    message = _camera_info(view, np.eye(3), view, 0.0)
    message.header = header
    return message


def camera_info_messages(rig: StereoRig) -> tuple[CameraInfo, CameraInfo]:
    """Describe the raw left and right cameras, as calibrated drivers would."""
    stereo = rig.rectification
    return (
        _camera_info(rig.left, stereo.left_transform, stereo.view, 0.0),
        _camera_info(rig.right, stereo.right_transform, stereo.view, stereo.baseline or 0.0),
    )


def _camera_info(camera: Camera, rotation: Array, view: Camera, offset: float) -> CameraInfo:
    projection = view.matrix @ np.column_stack([np.eye(3), [-offset, 0, 0]])
    return CameraInfo(
        width=camera.size[0],
        height=camera.size[1],
        distortion_model=camera.lens,
        d=camera.distortion.tolist(),
        k=camera.matrix.ravel().tolist(),
        r=rotation.ravel().tolist(),
        p=projection.ravel().tolist(),
    )


def rotation_message(
    parent_from_child: Array, stamp: Any, parent: str, child: str
) -> TransformStamped:
    """Return the transform between two frames at one place."""
    message = TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child)
    x, y, z, w = quaternion_from_rotation(parent_from_child).tolist()
    message.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    return message
