"""EmberNet's building blocks. Every convolution's input is bounded, so it fits 8 bits as it is."""

from torch import Tensor, nn
from torch.nn import functional

ACTIVATION_BOUND = 6.0


def unsigned(values: Tensor, bound: float = ACTIVATION_BOUND) -> Tensor:
    """Clip to the range of ReLU6."""
    return functional.hardtanh(values, 0.0, bound)


def signed(values: Tensor, bound: float = ACTIVATION_BOUND) -> Tensor:
    """Clip to as much on either side of zero."""
    return functional.hardtanh(values, -bound, bound)


def packed(image: Tensor, columns: int) -> Tensor:
    """View neighbouring columns of a Bx1xHxW image as channels: one channel convolves slowly."""
    return image.reshape(image.size(0), image.size(2), -1, columns).permute(0, 3, 1, 2)


def conv2d(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    """Return convolution, BatchNorm and ReLU6. Slice off the last to add before it."""
    padding = dilation * (kernel - stride) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU6(inplace=True),
    )


def conv3d(
    inputs: int, outputs: int, kernel: tuple[int, int, int], stride: int = 1, reach: int = 1
) -> nn.Sequential:
    """Return the same over rows, disparities and columns; `reach` dilates along the rows."""
    padding = kernel[0] // 2, kernel[1] // 2, kernel[2] // 2 * reach
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, padding, (1, 1, reach), bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU6(inplace=True),
    )
