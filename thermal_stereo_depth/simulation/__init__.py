"""Generated thermal scenes, and the cameras and LiDAR that observe them."""
