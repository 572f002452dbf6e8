"""Pairs from the simulator: crops to train on, and datasets on disk."""
