# EmberNet from scratch on a dataset, with the paper's crop and FADNet's batch and length.
network: embernet
epochs: 350
learning_rate: 0.007
ramp: true
optimiser: muon
batch: 4
crop: [512, 256]
frozen_share: 0.25
simulated_share: 0.25  # Sparse labels never show what "unknown" looks like; these crops do.
