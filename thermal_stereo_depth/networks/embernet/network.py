"""EmberNet's stages, in order."""

from torch import Tensor, nn

from thermal_stereo_depth.networks.embernet.coarse import CoarseMatcher
from thermal_stereo_depth.networks.embernet.layers import conv2d, packed, signed
from thermal_stereo_depth.networks.embernet.refinement import Chooser, Finisher, Patches
from thermal_stereo_depth.networks.interface import StereoNetwork


class EmberNet(StereoNetwork):
    """A coarse search over the whole range, a choice among its surfaces, and a fine correction."""

    def __init__(self) -> None:
        super().__init__()
        self.size_multiple = 32
        self.min_size = 32
        self.encode4 = nn.Sequential(
            nn.Conv2d(4, 32, (8, 3), (4, 1), (2, 1), bias=False),  # 8x12 pixels.
            nn.BatchNorm2d(32),
            nn.ReLU6(inplace=True),
            conv2d(32, 32),
        )
        self.encode8 = nn.Sequential(conv2d(32, 48, kernel=4, stride=2), conv2d(48, 48))
        self.coarse = CoarseMatcher(48)
        self.patches = Patches()
        self.chooser = Chooser()
        self.finisher = Finisher()

    def forward(self, left: Tensor, right: Tensor, disparity_range: int) -> list[Tensor]:
        """Return disparity, confidence logits, disparity at 1/4 scale and the coarse scores."""
        left, right = signed(left), signed(right)
        left4, right4 = self.encode4(packed(left, 4)), self.encode4(packed(right, 4))
        scores = self.coarse(self.encode8(left4), self.encode8(right4), disparity_range // 8)
        patches = self.patches(left, right)
        disparity4, reasons = self.chooser(scores, patches, left4)
        disparity, trust = self.finisher(disparity4, patches, [left4, reasons])
        return [disparity, trust, disparity4, scores]

    def match(self, left: Tensor, right: Tensor, disparity_range: int) -> tuple[Tensor, Tensor]:
        """Return disparity and the learned probability that it is right."""
        outputs = self.forward(left, right, disparity_range)
        return outputs[0], outputs[1].sigmoid()
