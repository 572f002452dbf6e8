# The recipe of the bundled weights.
network: embernet
disparity_range: 128
epochs: [62, 18, 24]  # Of 1,000 crops each: 26,000 steps.
learning_rate: [0.007, 0.007, 0.007]
vertical_error: [0.35, 0.7, 1.5]  # Matching first, then rigs as far out of line as real ones.
ramp: true
optimiser: muon
batch: 4
crop: [352, 192]
frozen_share: 0.25
scene_pool: 1200
