# The recipe of the bundled weights.
model:
  network: embernet
  disparity_range: 128
steps: 26000
batch: 4
crop: [352, 192]      # Width, height.
optimiser: muon       # Or adam.
learning_rate: 0.007  # At the peak; it falls linearly to zero.
frozen_share: 0.25    # The last part of the run, in which BatchNorm's statistics stand still.
scene_pool: 1200      # Scenes that crops are drawn from. Memory: 2.5 MB each at this crop.
crops_per_scene: 12   # A new scene joins the pool after this many crops.
seed: 0
