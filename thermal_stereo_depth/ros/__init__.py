"""The ROS 2 shells around the core. Nothing outside this package imports ROS."""
