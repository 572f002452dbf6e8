"""Which Fast DDS profile to load. The launch file imports this, in a Python without PyTorch."""

import os
from pathlib import Path

from ament_index_python import get_package_share_directory


def transport_profile() -> str:
    """Return the path of the shared-memory profile that reaches no farther than ROS would."""
    is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    name = "fastdds_shm_localhost.xml" if is_local else "fastdds_shm.xml"
    return str(Path(get_package_share_directory("thermal_stereo_depth"), "config", name))
