from itertools import islice

import pytest
import torch

from thermal_stereo_depth import ThermalStereoError
from thermal_stereo_depth.networks.checkpoint import BUNDLED_CHECKPOINT, Checkpoint
from thermal_stereo_depth.networks.model_file import Model
from thermal_stereo_depth.training.loop import train
from thermal_stereo_depth.training.losses import Labels, fadnet_loss, psmnet_loss
from thermal_stereo_depth.training.recipe import Recipe

CPU = torch.device("cpu")


def recipe(network="embernet", **changes):
    model = {"network": network, "width": 2, "disparity_range": 32}
    small = {
        "model": model,
        "batch": 2,
        "crop": (128, 64),
        "scene_pool": 2,
        "crops_per_scene": 1000,
    }
    return Recipe.model_validate(Recipe.bundled(network).model_dump() | small | changes)


def weights(folder):
    return Checkpoint.load(folder / "checkpoint.safetensors").network.state_dict()


def test_embernet_learns(tmp_path):
    errors = [report.epe for report in train(recipe(steps=80), tmp_path, CPU)]
    assert sum(errors[-10:]) < 0.4 * sum(errors[:10])


@pytest.mark.parametrize(("network", "crop"), [("fadnet", (128, 64)), ("psmnet", (256, 256))])
def test_the_papers_networks_train_to_a_model_file(tmp_path, network, crop):
    reports = list(train(recipe(network, steps=2, crop=crop), tmp_path, CPU))
    assert all(0 < report.loss < 1000 for report in reports)
    assert Model.load(tmp_path / "model.pt").description.network == network


def test_an_interrupted_run_ends_on_the_same_weights(tmp_path):
    plan = recipe(steps=8)
    list(train(plan, tmp_path / "whole", CPU))
    list(islice(train(plan, tmp_path / "resumed", CPU, save_seconds=0), 3))
    assert [report.step for report in train(plan, tmp_path / "resumed", CPU)] == [4, 5, 6, 7, 8]
    torch.testing.assert_close(weights(tmp_path / "resumed"), weights(tmp_path / "whole"))


def test_another_recipe_never_overwrites_a_run(tmp_path):
    list(train(recipe(steps=1), tmp_path, CPU))
    with pytest.raises(ThermalStereoError, match="another recipe"):
        list(train(recipe(steps=2), tmp_path, CPU))


def test_the_bundled_weights_are_the_finished_bundled_recipe():
    checkpoint, plan = Checkpoint.load(BUNDLED_CHECKPOINT), Recipe.bundled("embernet")
    assert Recipe.model_validate_json(checkpoint.recipe) == plan
    assert checkpoint.step == plan.steps


def test_published_loss_weights_on_sparse_labels():
    disparity = torch.full((1, 1, 64, 64), torch.nan)
    disparity[..., ::3, ::5] = 10
    labels = Labels.within(disparity, torch.ones_like(disparity, dtype=torch.bool), 64)
    scales = 2 * [torch.full((1, 1, 64 >> scale, 64 >> scale), 12.5) for scale in range(7)]
    # An error of 2.5 px costs 2 under smooth L1.
    assert fadnet_loss(scales, labels, 0.0).item() == pytest.approx(2 * 2 * 0.635)
    assert fadnet_loss(scales, labels, 0.9).item() == pytest.approx(2 * 2)
    assert psmnet_loss(3 * scales[:1], labels, 0.0).item() == pytest.approx(2 * 2.2)
