# PSMNet as Akyuz and Bilge trained it.
network: psmnet
width: 32
epochs: [250, 350]
learning_rate: [0.001, 0.0001]
optimiser: adam
betas: [0.9, 0.999]
batch: 2
crop: [512, 256]
