# EmberNet from trained weights.
network: embernet
epochs: 40
learning_rate: 0.001
ramp: true
optimiser: muon
batch: 4
crop: [352, 192]
frozen_share: 1.0
simulated_share: 0.25  # Sparse labels never show what "unknown" looks like; these crops do.
validations: 20
