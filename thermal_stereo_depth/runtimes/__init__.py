"""Ways of running a model: TorchScript on CUDA or the CPU, and OpenVINO."""
