"""Enlarging Bx1xHxW disparity without smearing it across the edges of objects."""

import torch
from torch import Tensor
from torch.nn import functional


def neighbour_bounds(disparity: Tensor) -> tuple[Tensor, Tensor]:
    """Return the farthest and the nearest of each 3x3 neighbourhood."""
    return -functional.max_pool2d(-disparity, 3, 1, 1), functional.max_pool2d(disparity, 3, 1, 1)


def repeated(maps: Tensor) -> Tensor:
    """Double the size of BxCxHxW maps by repeating each cell."""
    return torch.ops.aten.upsample_nearest2d(maps, None, [2.0, 2.0])


def tiled(cells: Tensor, factor: int) -> Tensor:
    """Lay the B x H x W x factor² pixels of cells out as one Bx1 image."""
    batch, height, width, _ = cells.size()
    rows = cells.reshape(batch * height, width, factor, factor).transpose(1, 2)
    return rows.reshape(batch, 1, height * factor, width * factor)


def enlarged(disparity: Tensor, factor: int) -> Tensor:
    """Continue each cell's slope over its new pixels."""
    return tiled(_planes(disparity, factor), factor)


def enlarged_to_sides(disparity: Tensor, sides: Tensor, factor: int) -> Tensor:
    """Enlarge likewise, but let each new pixel join the nearest (1) or farthest (-1) neighbour.

    `sides` has a channel for each new pixel of a cell.
    """
    own, side = _planes(disparity, factor), sides.permute(0, 2, 3, 1)
    far, near = neighbour_bounds(disparity)
    pixels = own + side.relu() * (_last(near) - own) + (-side).relu() * (_last(far) - own)
    return tiled(pixels, factor)


def _planes(disparity: Tensor, factor: int) -> Tensor:
    """Return B x H x W x factor² disparities on the plane through each cell."""
    padded = functional.pad(disparity, [1, 1, 1, 1], mode="replicate")
    across = _gentler(padded[:, :, 1:-1, 2:] - disparity, disparity - padded[:, :, 1:-1, :-2])
    down = _gentler(padded[:, :, 2:, 1:-1] - disparity, disparity - padded[:, :, :-2, 1:-1])
    steps = (torch.arange(factor, device=disparity.device) + 0.5) / factor - 0.5
    x, y = steps.repeat(factor), steps[:, None].repeat(1, factor).flatten()
    return _last(disparity) + _last(across) * x + _last(down) * y


def _gentler(ahead: Tensor, behind: Tensor) -> Tensor:
    """Return the smaller of two slopes, or none if they disagree: a step is no slope."""
    return torch.minimum(ahead, behind).clamp(min=0) + torch.maximum(ahead, behind).clamp(max=0)


def _last(one_channel: Tensor) -> Tensor:
    return one_channel.squeeze(1).unsqueeze(3)
