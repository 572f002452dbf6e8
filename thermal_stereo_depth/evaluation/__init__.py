"""Scoring disparity."""
