"""Starts the depth node, and on request the simulated drive and RViz."""

import os
from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

PACKAGE = "thermal_stereo_depth"
CONFIG = Path(get_package_share_directory(PACKAGE), "config")
PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"

ARGUMENTS = {
    "left": ("left/image_raw", "The left image topic; compressed if it ends in /compressed."),
    "right": ("right/image_raw", "The right image topic."),
    "calibration": ("", "A calibration file, or LEFT,RIGHT. Empty: use camera_info."),
    "model": ("", "A model file. Empty: the bundled EmberNet."),
    "device": ("", "auto (the default), cuda, cuda:N, cpu, openvino or torchscript."),
    "namespace": ("", "The namespace of the node and its topics."),
    "params_file": (str(CONFIG / "depth.yaml"), "Parameters; the arguments above win over it."),
    "use_sim_time": ("false", "Follow /clock."),
    "demo": ("false", "Play a simulated drive into the node."),
    "rviz": ("false", "Open RViz."),
}


def start_nodes(context: LaunchContext) -> list[Node]:
    """Return the processes that the arguments ask for."""
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    if not Path(given["params_file"]).expanduser().is_file():
        raise FileNotFoundError(f"params_file {given['params_file']} does not exist")
    overrides = {
        name: ParameterValue(given[name], value_type=str)
        for name in ("calibration", "model", "device")
        if given[name]
    }
    if IfCondition(given["use_sim_time"]).evaluate(context):
        overrides["use_sim_time"] = True
    has_profile = any(os.environ.get(variable) for variable in PROFILE_VARIABLES)
    shared = {
        "namespace": given["namespace"],
        "output": "screen",
        "additional_env": {}
        if has_profile
        else {PROFILE_VARIABLES[0]: str(CONFIG / "fastdds_shm.xml")},
    }
    cameras = [("left/image_raw", given["left"]), ("right/image_raw", given["right"])]
    return [
        Node(
            package=PACKAGE,
            executable="depth_node",
            parameters=[Path(given["params_file"]).expanduser(), overrides],
            remappings=cameras,
            on_exit=Shutdown(),
            **shared,
        ),
        Node(package=PACKAGE, executable="replay", condition=IfCondition(given["demo"]), **shared),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(CONFIG / "depth.rviz")],
            condition=IfCondition(given["rviz"]),
            **shared,
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    """Return the arguments, and the action that reads them."""
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
