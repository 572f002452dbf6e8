"""Cameras, rigs, calibration files, rectification and triangulation."""
