"""Scoring disparity beside an SGBM baseline, and reporting it."""
