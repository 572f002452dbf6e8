"""A stereo rig, and the calibrations that it can be read from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import blaming, parse_mapping, read_small_file, replacing
from thermal_stereo_depth.geometry.camera import Camera
from thermal_stereo_depth.geometry.formats.camera_info import fields_from_message, read_camera_infos
from thermal_stereo_depth.geometry.formats.kalibr import read_camchain
from thermal_stereo_depth.geometry.formats.ms2 import read_ms2
from thermal_stereo_depth.geometry.formats.opencv import LEFT_MATRIX_NAMES, read_opencv
from thermal_stereo_depth.geometry.formats.rig_file import VERSION_KEY, read_rig_file, rig_file_text
from thermal_stereo_depth.geometry.poses import check_rotation
from thermal_stereo_depth.geometry.readout import Readout
from thermal_stereo_depth.geometry.rectification import Rectification, rectification_from_pose


@dataclass(frozen=True, eq=False)
class StereoRig:
    """Two cameras side by side, how to rectify them, and where a LiDAR sits, if there is one."""

    left: Camera
    right: Camera
    rectification: Rectification
    left_from_lidar: Array | None = None  # To the raw left optical frame, in metres.
    telemetry_rows: tuple[int, int] = (0, 0)  # Above and below the picture in each frame.

    def __post_init__(self) -> None:
        if self.left.size != self.right.size:
            sizes = "{}x{} and {}x{}".format(*self.left.size, *self.right.size)
            raise ThermalStereoError(
                f"the cameras differ in size, {sizes}: calibrate both at one resolution"
            )
        if self.left_from_lidar is not None:
            check_rotation(self.left_from_lidar[:3, :3], "the LiDAR's rotation")

    def __str__(self) -> str:
        scale = "no metric scale" if self.baseline is None else f"baseline {self.baseline:.4f} m"
        width, height = self.left.size
        return f"{width}x{height}, focal length {self.focal_length:.1f} px, {scale}"

    @property
    def baseline(self) -> float | None:
        """Metres between the cameras; None where the rig has no metric scale."""
        return self.rectification.baseline

    @property
    def focal_length(self) -> float:
        """Horizontal focal length in pixels, after rectification."""
        return float(self.rectification.view.matrix[0, 0])

    @property
    def disparity_at_one_metre(self) -> float:
        """Focal length times baseline. Divided by a disparity it gives depth, and the reverse."""
        if self.baseline is None:
            raise ThermalStereoError("the rig has no metric scale: give one with a baseline")
        return self.focal_length * self.baseline

    @property
    def frame_size(self) -> tuple[int, int]:
        """The width and height of the frames that the cameras send."""
        return self.left.size[0], self.left.size[1] + sum(self.telemetry_rows)

    def read_out(self, readout: Readout) -> "StereoRig":
        """Return this rig for frames that are binned, or carry telemetry rows."""
        stereo, binning = self.rectification, (readout.binning, readout.binning)
        return replace(
            self,
            left=self.left.read_out(binning),
            right=self.right.read_out(binning),
            rectification=replace(
                stereo,
                view=stereo.view.read_out(binning),
                infinity_disparity=stereo.infinity_disparity / readout.binning,
            ),
            telemetry_rows=(readout.telemetry_rows_top, readout.telemetry_rows_bottom),
        )

    def with_infinity_at(self, disparity: float) -> "StereoRig":
        """Return this rig, knowing that its transforms leave infinity at that disparity."""
        return replace(
            self, rectification=replace(self.rectification, infinity_disparity=disparity)
        )

    @classmethod
    def from_pose(cls, left: Camera, right: Camera, right_from_left: Array) -> "StereoRig":
        """Build a rig from the 4x4 pose that takes left points to the right frame, in metres."""
        return cls(left, right, rectification_from_pose(left, right, right_from_left))

    @classmethod
    def from_camera_info(cls, left: Any, right: Any) -> "StereoRig":
        """Build a rig from two sensor_msgs/CameraInfo messages."""
        with blaming("camera_info"):
            return cls(*read_camera_infos(fields_from_message(left), fields_from_message(right)))

    @classmethod
    def load(cls, *paths: str | Path) -> "StereoRig":
        """Read a rig file, a camchain, OpenCV's YAML, MS2's calib.npy or two camera_info files."""
        if len(paths) not in (1, 2):
            raise ThermalStereoError(f"a calibration is one or two files, not {len(paths)}")
        documents = []
        for path in paths:
            with blaming(path):
                content = read_small_file(Path(path))
                if content.startswith(np.lib.format.MAGIC_PREFIX):
                    return cls(*read_ms2(content))
                documents.append(parse_mapping(content))
        with blaming(" and ".join(map(str, paths))):
            return cls._from_documents(documents)

    @classmethod
    def _from_documents(cls, documents: list[dict[str, Any]]) -> "StereoRig":
        if all("camera_matrix" in document for document in documents):
            if len(documents) == 1:
                raise ThermalStereoError(
                    "this describes one camera: give the left file, then the right"
                )
            return cls(*read_camera_infos(*documents))
        # OpenCV's sample writes intrinsics and extrinsics to separate files.
        fields = {name: value for document in documents for name, value in document.items()}
        if fields.keys() & LEFT_MATRIX_NAMES:
            return cls(*read_opencv(fields))
        if len(documents) == 1 and VERSION_KEY in fields:
            calibration, left_from_lidar = read_rig_file(fields)
            return cls(*calibration, left_from_lidar)
        if len(documents) == 1 and fields.keys() & {"cam0", "left"}:
            return cls(*read_camchain(fields))
        if "field_of_view" in fields:
            raise ThermalStereoError(
                "a nominal rig does not say how the cameras are aligned: "
                "use the rig.yaml that `thermal-stereo prepare --rig` makes of it"
            )
        raise ThermalStereoError(
            "not a known calibration: give a rig file, a Kalibr camchain, OpenCV's stereo YAML, "
            "MS2's calib.npy, or the left and right camera_info files"
        )

    def save(self, path: str | Path) -> None:
        """Write a rig file."""
        calibration = self.left, self.right, self.rectification
        with replacing(Path(path)) as partial:
            partial.write_text(rig_file_text(calibration, self.left_from_lidar))
