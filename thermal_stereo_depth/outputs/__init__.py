"""Results in forms for people and for other programs."""
