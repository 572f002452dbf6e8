"""EmberNet: a compact stereo network that runs in real time on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from thermal_stereo_depth.networks.interface import StereoNetwork, resize, sample_columns


def _conv2d(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Module:
    padding = dilation * (kernel - stride) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _conv3d(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )


def _along_rows(channels: int, dilation: int) -> nn.Module:
    """Return a 3D convolution that reaches far to the left and right."""
    return nn.Sequential(
        nn.Conv3d(channels, channels, 3, 1, (1, 1, dilation), (1, 1, dilation), bias=False),
        nn.BatchNorm3d(channels),
        nn.ReLU(inplace=True),
    )


def _double(volume: Tensor) -> Tensor:
    return torch.ops.aten.upsample_nearest3d(volume, None, [2.0, 2.0, 2.0])


def peak_expectation(scores: Tensor) -> Tensor:
    """Return the expected index near the best of BxDxHxW scores, never a mean of two peaks."""
    index = torch.arange(scores.size(1), device=scores.device).view(1, -1, 1, 1).float()
    best = scores.argmax(1, keepdim=True).float()
    offset = index - best
    weights = (scores - 1000.0 * (offset.abs() - 2.0).clamp(min=0.0)).softmax(1)
    return best + (weights * offset).sum(1, keepdim=True)


def convex_upsample(coarse: Tensor, scores: Tensor, factor: int) -> Tensor:
    """Enlarge a Bx1xHxW map: each new pixel is a learned blend of its 3x3 coarse neighbours."""
    batch, _, height, width = coarse.size()
    padded = functional.pad(coarse, [1, 1, 1, 1], mode="replicate")
    rows = torch.cat([padded[:, :, :-2], padded[:, :, 1:-1], padded[:, :, 2:]], 1)
    neighbours = torch.cat([rows[:, :, :, :-2], rows[:, :, :, 1:-1], rows[:, :, :, 2:]], 1)
    # Blending differences keeps reduced precision from scaling the disparity itself.
    steps = (neighbours - coarse).permute(0, 2, 3, 1).contiguous().unsqueeze(4)
    weights = scores.permute(0, 2, 3, 1).reshape(batch, height, width, 9, -1).softmax(3)
    blended = (weights * steps).sum(3).permute(0, 3, 1, 2)
    return functional.pixel_shuffle(coarse + blended, factor)


class CoarseMatcher(nn.Module):
    """Scores every eighth disparity at 1/8 scale, through a thin 3D hourglass.

    3D convolutions share weights over disparities, so they serve any range.
    """

    def __init__(self, features: int) -> None:
        super().__init__()
        self.describe = nn.Sequential(nn.Conv2d(features, 32, 1, bias=False), nn.BatchNorm2d(32))
        self.compare = nn.Sequential(nn.Conv3d(32, 16, 1, bias=False), nn.BatchNorm3d(16))
        self.context = nn.Conv2d(features, 16, 1)
        self.down16 = nn.Sequential(_conv3d(16, 32, stride=2), _conv3d(32, 32))
        self.down32 = nn.Sequential(_conv3d(32, 48, stride=2), _conv3d(48, 48))
        # A faint road has to borrow its disparity from kerbs and markings far to the side.
        self.spread = nn.Sequential(_along_rows(48, 2), _along_rows(48, 3), _conv3d(48, 48))
        self.up16 = _conv3d(48, 32, kernel=1)
        self.merge16 = _conv3d(32, 32)
        self.up8 = _conv3d(32, 16, kernel=1)
        self.merge8 = _conv3d(16, 16)
        self.score = nn.Conv3d(16, 1, 1, bias=False)

    def forward(self, left_features: Tensor, right_features: Tensor, candidates: int) -> Tensor:
        """Return B x candidates x H x W scores."""
        left, right = self.describe(left_features), self.describe(right_features)
        x = torch.arange(left.size(3), device=left.device).view(1, 1, 1, -1)
        shifts = torch.arange(candidates, device=left.device).view(1, 1, -1, 1)
        products = sample_columns(right, x - shifts) * left.permute(0, 2, 3, 1).unsqueeze(2)
        # The volume's axes are row, disparity, column: the order in which it was gathered.
        cost = self.compare(products.permute(0, 4, 1, 2, 3))
        cost8 = (cost + self.context(left_features).unsqueeze(3)).relu()
        cost16 = self.down16(cost8)
        cost32 = self.down32(cost16)
        cost16 = self.merge16(cost16 + _double(self.up16(cost32 + self.spread(cost32))))
        cost8 = self.merge8(cost8 + _double(self.up8(cost16)))
        return self.score(cost8).squeeze(1).permute(0, 2, 1, 3).float()


class Refiner(nn.Module):
    """Corrects disparity at 1/4 scale, enlarges it to full size and judges it."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.taps: Tensor
        self.register_buffer("taps", torch.tensor([-5, -2, 0, 2, 5]), persistent=False)
        # Every column is kept, so that patches are compared to the pixel and not to the cell.
        self.patches = nn.Conv2d(1, 16, (6, 8), (4, 1), (1, 2), bias=False)
        self.compare = _conv2d(16 * len(self.taps), 32, kernel=1)
        self.context = _conv2d(features, 32, kernel=1)
        self.shape = _conv2d(4, 32)
        self.near = _conv2d(32, 32)
        self.wide = nn.Sequential(_conv2d(32, 32, dilation=3), _conv2d(32, 32))
        self.correction = nn.Conv2d(32, 1, 1)
        self.blend = nn.Conv2d(32, 9 * 16, 1)
        self.trust = nn.Conv2d(32, 16, 1)

    def forward(
        self, left: Tensor, right: Tensor, features: Tensor, disparity: Tensor, certainty: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return full-size disparity and confidence logits."""
        whole = disparity.detach().round()
        x = 4 * torch.arange(disparity.size(3), device=left.device).view(1, 1, -1, 1)
        columns = x - whole.long().permute(0, 2, 3, 1) + self.taps
        candidates = sample_columns(self.patches(right), columns)
        reference = functional.conv2d(left, self.patches.weight, None, [4, 4], [1, 2])
        differences = (candidates - reference.permute(0, 2, 3, 1).unsqueeze(3)).abs()
        cost = self.compare(differences.flatten(3).permute(0, 3, 1, 2))

        fixed = disparity.detach()
        relief = fixed - functional.avg_pool2d(fixed, 5, 1, 2, count_include_pad=False)
        cues = [fixed - whole, relief.tanh(), (relief / 8).tanh(), certainty.detach()]
        hidden = self.near(cost + self.context(features) + self.shape(torch.cat(cues, 1)))
        hidden = hidden + self.wide(hidden)
        corrected = disparity + self.correction(hidden).float()
        return (
            convex_upsample(corrected, self.blend(hidden).float(), 4),
            functional.pixel_shuffle(self.trust(hidden).float(), 4),
        )


class EmberNet(StereoNetwork):
    """Coarse matching over the whole range, then one correction from pixel-exact patches."""

    def __init__(self) -> None:
        super().__init__()
        self.size_multiple = 32
        self.min_size = 32
        self.encode4 = nn.Sequential(_conv2d(1, 32, kernel=8, stride=4), _conv2d(32, 32))
        self.encode8 = nn.Sequential(_conv2d(32, 48, kernel=4, stride=2), _conv2d(48, 48))
        self.coarse = CoarseMatcher(48)
        self.shape8 = _conv2d(3, 48)
        self.blend8 = nn.Sequential(_conv2d(48, 32), nn.Conv2d(32, 9 * 4, 1))
        self.refiner = Refiner(32)

    def forward(self, left: Tensor, right: Tensor, disparity_range: int) -> list[Tensor]:
        """Return disparity, confidence logits, disparity at 1/4 scale and the coarse scores."""
        features4 = self.encode4(left)
        features8 = self.encode8(features4)
        scores = self.coarse(features8, self.encode8(self.encode4(right)), disparity_range // 8)
        disparity8 = 8.0 * peak_expectation(scores)

        fixed = disparity8.detach()
        certainty = scores.detach().softmax(1).square().sum(1, keepdim=True)
        relief = fixed - functional.avg_pool2d(fixed, 3, 1, 1, count_include_pad=False)
        cues = torch.cat([(relief / 2).tanh(), (relief / 16).tanh(), certainty], 1)
        blend = self.blend8(features8 + self.shape8(cues)).float()
        disparity4 = convex_upsample(disparity8, blend, 2)
        certainty4 = resize(certainty, disparity4.size(2), disparity4.size(3))
        disparity, trust = self.refiner(left, right, features4, disparity4, certainty4)
        return [disparity, trust, disparity4, scores]

    def match(self, left: Tensor, right: Tensor, disparity_range: int) -> tuple[Tensor, Tensor]:
        """Return disparity and the learned probability that it is right."""
        outputs = self.forward(left, right, disparity_range)
        return outputs[0], outputs[1].sigmoid()
