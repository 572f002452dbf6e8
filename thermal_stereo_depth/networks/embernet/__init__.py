"""EmberNet: a compact stereo network that runs in real time on a CPU. See docs/model-card.md."""
