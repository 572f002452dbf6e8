"""What `ros2 launch thermal_stereo_depth depth.launch.py NAME:=VALUE...` does, without the verb."""

import sys

from ament_index_python import get_package_share_directory
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource

from launch import LaunchDescription, LaunchService

path = get_package_share_directory("thermal_stereo_depth") + "/launch/depth.launch.py"
arguments = [tuple(word.split(":=", 1)) for word in sys.argv[1:]]
include = IncludeLaunchDescription(AnyLaunchDescriptionSource(path), launch_arguments=arguments)
service = LaunchService(noninteractive=True)
service.include_launch_description(LaunchDescription([include]))
sys.exit(service.run())
