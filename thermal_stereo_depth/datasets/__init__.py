"""Sources of stereo pairs, one file each."""
