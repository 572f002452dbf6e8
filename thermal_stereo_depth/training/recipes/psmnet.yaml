# The crop, batch, optimiser and first learning rate of Akyuz and Bilge, on simulated scenes.
# It is sized for a GPU. embernet.yaml explains the fields.
model:
  network: psmnet
  width: 32           # The published size.
  disparity_range: 192
steps: 50000
batch: 2
crop: [512, 256]
optimiser: adam
learning_rate: 0.001
scene_pool: 1000
crops_per_scene: 12
