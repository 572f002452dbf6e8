"""Calibration formats, one file each."""
