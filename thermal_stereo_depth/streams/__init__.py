"""Frames over time, without ROS: checking messages, pairing them, and saying what is wrong."""
