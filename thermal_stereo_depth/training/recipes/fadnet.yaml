# FADNet as Akyuz and Bilge trained it.
network: fadnet
width: 32
epochs: [100, 250]
learning_rate: [0.001, 0.0001]
optimiser: adam
betas: [0.9, 0.999]
batch: 4
crop: [512, 256]
