import pytest
import torch
from scipy import ndimage

from fgos.errors import FGOSError
from mmseg_fgos.engine.checkpoint.fit import check_fit
from mmseg_fgos.models.fgos_u import FGOSUHead
from mmseg_fgos.models.smoothing import Smoothing


@pytest.mark.parametrize("channels", [1, 3])
def test_it_blurs_the_probabilities_outside_training(channels):
    logits = 4 * torch.randn(2, channels, 9, 20)
    activate = torch.sigmoid if channels == 1 else lambda x: x.softmax(1)
    blurred = ndimage.gaussian_filter(activate(logits), 2, mode="nearest", radius=6, axes=(2, 3))
    assert Smoothing(2)(logits) is logits
    assert activate(Smoothing(2).eval()(logits)).numpy() == pytest.approx(blurred, abs=1e-5)


def test_certain_pixels_keep_finite_logits():
    for logit in (-200.0, 200.0):
        assert Smoothing(1).eval()(torch.full((1, 1, 4, 4), logit)).isfinite().all()


@pytest.mark.parametrize(("saved", "built"), [(0, 2), (2, 0), (2, 2)])
def test_weights_are_smoothed_only_if_they_were_saved_so(saved, built):
    first = torch.nn.Sequential(FGOSUHead(smoothing=saved)).eval()
    second = torch.nn.Sequential(FGOSUHead(smoothing=built)).eval()
    check_fit(second, first.state_dict(), "weights")
    second.load_state_dict(first.state_dict())
    second.load_state_dict(second.state_dict())  # saving again changes nothing
    maps = [torch.randn(1, 16, 8, 8)]
    expected = first(maps) if built else first.train()(maps)
    assert torch.equal(second(maps), expected)


@pytest.mark.parametrize("sigma", [-1, 1e9, float("nan")])
def test_a_senseless_blur_is_refused(sigma):
    with pytest.raises(FGOSError, match="0 to 8 pixels"):
        Smoothing(sigma)
