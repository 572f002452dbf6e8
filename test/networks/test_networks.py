import pytest
import torch
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from thermal_stereo_depth.networks.fadnet import FADNet, correlation
from thermal_stereo_depth.networks.interface import StereoNetwork, warp_to_left
from thermal_stereo_depth.networks.matcher import Matcher
from thermal_stereo_depth.networks.psmnet import PSMNet, concatenation_volume


class BlockMatcher(StereoNetwork):
    """Exact on shifted noise, so any error belongs to the code around it."""

    size_multiple, min_size = 16, 64

    def forward(self, left, right, disparity_range):
        costs = [(left - right.roll(shift, 3)).abs() for shift in range(disparity_range)]
        return [functional.avg_pool2d(torch.cat(costs, 1), 3, 1, 1).argmin(1, keepdim=True).float()]


@pytest.mark.parametrize(
    ("network", "parameters", "gmac"), [(FADNet, 144_278_176, 105), (PSMNet, 5_224_192, 462)]
)
def test_size_and_work_match_the_published_networks(network, parameters, gmac):
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        model = network()
        model(*torch.empty(2, 2, 1, 512, 640), 192)
    assert sum(weight.numel() for weight in model.parameters()) == parameters
    convolutions = counter.get_flop_counts()["Global"][torch.ops.aten.convolution]
    assert convolutions / 4e9 == pytest.approx(gmac, rel=0.02)


def test_fadnet_supervises_seven_scales_of_both_halves():
    outputs = FADNet(2)(*torch.randn(2, 2, 1, 64, 128), 64)
    assert [output.shape[3] for output in outputs] == 2 * [128, 64, 32, 16, 8, 4, 2]
    assert all(output.min() >= 0 for output in outputs[:8])


def test_volumes_against_plain_loops():
    left, right = torch.randn(2, 2, 3, 4, 9)
    products, pairs = torch.zeros(2, 12, 4, 9), torch.zeros(2, 6, 12, 4, 9)
    for d in range(12):
        for x in range(d, 9):
            products[:, d, :, x] = (left[..., x] * right[..., x - d]).mean(1)
            pairs[:, :, d, :, x] = torch.cat([left[..., x], right[..., x - d]], 1)
    assert torch.allclose(correlation(left, right, 12), products, atol=1e-6)
    assert torch.equal(concatenation_volume(left, right, 12), pairs)


def test_warp_is_linear_and_clamped():
    ramp = torch.arange(6.0).view(1, 1, 1, 6)
    assert warp_to_left(ramp, torch.full_like(ramp, 1.5)).flatten().tolist() == [
        0,
        0,
        0.5,
        1.5,
        2.5,
        3.5,
    ]


@pytest.mark.parametrize(("start", "disparity"), [(0, 9), (-20, -13), (-20, 0), (-20, 6), (30, 41)])
def test_a_signed_search_keeps_every_column_that_has_a_match(start, disparity):
    scene = torch.randn(1, 1, 50, 300)
    left, right = scene[..., 100:201], scene[..., 100 + disparity : 201 + disparity]
    found, confidence = Matcher(BlockMatcher())(left, right, start, 30)
    overlap = slice(max(disparity, 0) + 1, 100 + min(disparity, 0))
    assert found.shape == left.shape
    assert (found[..., overlap] == disparity).all()
    assert (confidence[..., overlap] == 1).all()


def test_the_left_right_check_doubts_what_is_hidden_from_the_right():
    wall, post = torch.randn(1, 1, 64, 140), torch.randn(1, 1, 64, 30)
    left, right = wall[..., :128].clone(), wall[..., 2:130].clone()
    left[..., 70:100], right[..., 50:80] = post, post
    confidence = BlockMatcher().match(left, right, 32)[1]
    assert (confidence[..., 72:98] > 0.9).all()
    assert (confidence[..., 54:68] > 0.7).float().mean() < 0.25
