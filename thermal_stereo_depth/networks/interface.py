"""What every stereo network offers, and the operations that they share."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class StereoNetwork(nn.Module):
    """Matches normalised, rectified Bx1xHxW pairs over disparities from 0 to `disparity_range`.

    Subclasses are written in the subset of Python that TorchScript compiles.
    """

    size_multiple: int  # Image sides and the disparity range are multiples of this.
    min_size: int  # Image sides are at least this.

    def forward(self, left: Tensor, right: Tensor, disparity_range: int) -> list[Tensor]:
        """Return all that training supervises, starting with the final Bx1xHxW disparity."""
        raise NotImplementedError

    def match(self, left: Tensor, right: Tensor, disparity_range: int) -> tuple[Tensor, Tensor]:
        """Return disparity and a 0..1 confidence; by default, from a left-right check."""
        from_left = self.forward(left, right, disparity_range)[0]
        from_right = self.forward(right.flip(3), left.flip(3), disparity_range)[0].flip(3)
        disagreement = (from_left - warp_to_left(from_right, from_left)).abs()
        return from_left, torch.exp(-0.25 * disagreement)


def resize(maps: Tensor, height: int, width: int) -> Tensor:
    """Resize BxCxHxW maps bilinearly."""
    # `functional.interpolate` compiles to loops and branches that OpenVINO cannot convert.
    return torch.ops.aten.upsample_bilinear2d(maps, [height, width], False, None)


def sample_columns(features: Tensor, columns: Tensor) -> Tensor:
    """Pick from BxCxHxW features the BxHxMxN `columns` of each row, as BxHxMxNxC.

    Columns outside the image give zeros. Whole channel vectors are copied, which is fast.
    """
    batch, channels, height, width = features.size()
    rows = functional.pad(features, [1, 1]).permute(0, 2, 3, 1).reshape(-1, channels)
    row_starts = torch.arange(batch * height, device=features.device) * (width + 2)
    index = row_starts.view(batch, height, 1, 1) + (columns + 1).clamp(0, width + 1)
    picked = rows.index_select(0, index.reshape(-1))
    return picked.view(batch, height, columns.size(2), columns.size(3), channels)


def warp_to_left(right: Tensor, disparity: Tensor) -> Tensor:
    """Sample a Bx1xHxW map of the right view at x - disparity, linearly, clamped at the border."""
    last = right.size(3) - 1
    x = (torch.arange(last + 1, device=right.device) - disparity.float()).clamp(0, last)
    before = x.floor().long().clamp(0, last)
    after = (before + 1).clamp(0, last)
    share = x - before
    return right.gather(3, before) * (1 - share) + right.gather(3, after) * share
