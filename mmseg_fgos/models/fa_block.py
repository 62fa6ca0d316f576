"""The frequency-aware block: each sub-band is scanned along the path that suits it."""

import operator

from torch import Tensor, nn

from ..ops import dwt, idwt
from ..ops.constants import constant
from ..ops.orders import inverse_order, pass_count, scan_order
from .lgb import LGB
from .mamba import MambaMixer


class FABlock(nn.Module):
    """``x + norm(idwt(scan(dwt(norm(x)))))``, then the LGB, on (batch, H, W, channels).

    Without ``wavelet`` the whole map is scanned, along the path of the low band.
    """

    def __init__(
        self, channels: int, mixer: MambaMixer, scan: str, both_ways: bool, wavelet: bool, lgb: str
    ) -> None:
        super().__init__()
        self.scan, self.both_ways, self.wavelet = scan, both_ways, wavelet
        self.norm_in = nn.LayerNorm(channels)
        self.mixer = mixer
        self.norm_out = nn.LayerNorm(channels)
        # At full strength, an untrained scan would drown the features it is added to.
        nn.init.constant_(self.norm_out.weight, 0.1)
        self.lgb = LGB(channels, lgb)

    def scan_bands(self, bands: Tensor) -> Tensor:
        """Mix (batch, bands, H, W, channels) with one call for all bands and passes."""
        batch = bands.shape[0]
        count, height, width, channels = [operator.index(n) for n in bands.shape[1:]]
        layout = self.scan, self.both_ways, count, height, width
        order = constant(scan_order, bands.device, *layout)
        inverse = constant(inverse_order, bands.device, *layout)
        passes, pixels = pass_count(self.scan, self.both_ways), count * height * width
        sequences = bands.flatten(1, 3).index_select(1, order.flatten())
        mixed = self.mixer(sequences.view(batch * passes * count, height * width, channels))
        mixed = mixed.view(batch, passes * pixels, channels).index_select(1, inverse.flatten())
        if passes > 1:
            mixed = mixed.view(batch, passes, pixels, channels).mean(1)
        return mixed.view(bands.shape)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm_in(x)
        if self.wavelet:
            y = idwt(self.scan_bands(dwt(y)), (x.shape[1], x.shape[2]))
        else:
            y = self.scan_bands(y[:, None]).flatten(1, 2)
        return self.lgb(x + self.norm_out(y))
