"""The training loop. It can be stopped at any moment and goes on from its last checkpoint."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from thermal_stereo_depth.arrays import Array
from thermal_stereo_depth.datasets.simulated import SimulatedCrops
from thermal_stereo_depth.errors import ThermalStereoError
from thermal_stereo_depth.files import refuse_to_overwrite
from thermal_stereo_depth.networks.checkpoint import Checkpoint, build_network
from thermal_stereo_depth.networks.interface import StereoNetwork
from thermal_stereo_depth.networks.model_file import Model
from thermal_stereo_depth.networks.normalisation import normalise_contrast
from thermal_stereo_depth.training.losses import LOSSES, Labels, weighted_mean
from thermal_stereo_depth.training.optimiser import Optimiser
from thermal_stereo_depth.training.recipe import Recipe

CHECKPOINT_NAME, MODEL_NAME = "checkpoint.safetensors", "model.pt"
_WARM_UP = 0.01  # Share of the run.


@dataclass(frozen=True)
class StepReport:
    """How one batch went."""

    step: int
    loss: float
    epe: float


def train(
    recipe: Recipe, output: Path, device: torch.device, *, save_seconds: float = 60.0
) -> Iterator[StepReport]:
    """Train on simulated scenes, yielding after each step, and end with `output/model.pt`."""
    checkpoint = _resume_or_start(recipe, output)
    network = _prepare(checkpoint.network, device)
    optimiser = Optimiser(network, muon=recipe.optimiser == "muon")
    optimiser.restore(checkpoint.optimiser)
    span = recipe.model.disparity_range
    crops = SimulatedCrops(
        recipe.crop, span, pool=recipe.scene_pool, reuse=recipe.crops_per_scene, seed=recipe.seed
    )
    saved_at = time.monotonic()
    for step in range(checkpoint.step, recipe.steps):
        pairs = [crops[step * recipe.batch + item] for item in range(recipe.batch)]
        left = _batch([normalise_contrast(pair.left) for pair in pairs], device)
        right = _batch([normalise_contrast(pair.right) for pair in pairs], device)
        disparity = _batch([pair.disparity for pair in pairs], device)
        labels = Labels.within(disparity, _batch([pair.measurable for pair in pairs], device), span)
        progress = step / recipe.steps
        _set_statistics(network, frozen=progress >= 1 - recipe.frozen_share)
        with torch.autocast(device.type, torch.bfloat16, enabled=_bears_bfloat16(device, recipe)):
            outputs = network(left, right, span)
        loss = LOSSES[recipe.model.network](outputs, labels, progress)
        warmth = min((step + 1) / (_WARM_UP * recipe.steps), 1)
        optimiser.step(loss, recipe.learning_rate * warmth * (1 - progress))

        checkpoint.step = step + 1
        if time.monotonic() - saved_at >= save_seconds:
            checkpoint.optimiser = optimiser.state()
            checkpoint.save(output / CHECKPOINT_NAME)
            saved_at = time.monotonic()
        epe = weighted_mean((outputs[0].detach() - labels.disparity).abs(), labels.known)
        yield StepReport(checkpoint.step, loss.item(), epe.item())

    checkpoint.optimiser = {}
    checkpoint.save(output / CHECKPOINT_NAME)
    Model.from_checkpoint(Checkpoint.load(output / CHECKPOINT_NAME)).save(output / MODEL_NAME)


def _resume_or_start(recipe: Recipe, output: Path) -> Checkpoint:
    path = output / CHECKPOINT_NAME
    if path.exists():
        checkpoint = Checkpoint.load(path)
        if checkpoint.recipe != recipe.model_dump_json():
            raise ThermalStereoError(
                f"{output} holds a run of another recipe: choose another output"
            )
        return checkpoint
    refuse_to_overwrite(output)
    torch.manual_seed(recipe.seed)
    network = build_network(recipe.model)
    if any(side % network.size_multiple or side < network.min_size for side in recipe.crop):
        raise ThermalStereoError(
            f"a crop of {recipe.crop} does not suit {recipe.model.network}: choose multiples of "
            f"{network.size_multiple}, from {network.min_size} up"
        )
    return Checkpoint(recipe.model, network, recipe.model_dump_json())


def _prepare(network: StereoNetwork, device: torch.device) -> StereoNetwork:
    """Move a network to the device, with its kernels in the layout that convolves fastest."""
    for layer in network.to(device).train().modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            layout = torch.channels_last if layer.weight.dim() == 4 else torch.channels_last_3d
            layer.weight.data = layer.weight.data.contiguous(memory_format=layout)
    return network


def _set_statistics(network: StereoNetwork, *, frozen: bool) -> None:
    """Small batches give noisy statistics: average over many, and end on the ones to be used."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            layer.momentum = 0.02
            layer.train(not frozen)


def _batch(maps: list[Array], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(maps)[:, None]).to(device)


def _bears_bfloat16(device: torch.device, recipe: Recipe) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # In bfloat16, oneDNN gives wrong gradients for 3D kernels on volumes only two cells deep.
    roomy = min(*recipe.crop, recipe.model.disparity_range) >= 128
    return roomy and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
