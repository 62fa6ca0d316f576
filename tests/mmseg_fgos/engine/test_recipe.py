from types import SimpleNamespace

import pytest
import torch
from mmengine.optim import build_optim_wrapper

from mmseg_fgos.deploy.benchmark import build
from mmseg_fgos.engine.config.loading import load_config
from mmseg_fgos.engine.training.recipe import CrackPriorHook, TrapezoidLR


def test_only_matrices_decay_and_only_those_that_mix_channels_take_muon():
    cfg = load_config("fgos_u_deepcrack")
    model = build(cfg)
    optimiser = build_optim_wrapper(model, cfg.optim_wrapper).optimizer
    for parameter in model.parameters():
        parameter.grad = torch.randn_like(parameter)
    optimiser.step()
    decay = {p: group["weight_decay"] for group in optimiser.param_groups for p in group["params"]}
    assert len(decay) == len(list(model.parameters()))

    def roles(ending):
        chosen = [p for name, p in model.named_parameters() if name.endswith(ending)]
        return {
            (decay[p], "AdamW" if "exp_avg_sq" in optimiser.state[p] else "Muon") for p in chosen
        }

    for ending in ("A_log", ".D", "position", "query", "bias", "norm.weight", "mix.1.weight"):
        assert roles(ending) == {(0, "AdamW")}, ending
    assert roles("lgb.conv.weight") == roles("mixer.conv.weight") == {(0.03, "AdamW")}
    assert roles("in_proj.weight") == roles("mix.0.weight") == {(0.03, "Muon")}


def test_the_rate_rises_holds_and_falls():
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=2)
    schedule, rates = TrapezoidLR(optimiser, warmup=4, end=20, by_epoch=False), []
    for _ in range(20):
        rates.append(optimiser.param_groups[0]["lr"])
        optimiser.step()
        schedule.step()
    assert rates == pytest.approx([0.5, 1, 1.5] + [2] * 8 + [0.2 * n for n in range(9, 0, -1)])


@pytest.mark.parametrize(("loaded", "bias"), [(None, -3.5), ("best.pth", 1)])
def test_a_stock_head_gets_our_prior_unless_it_was_loaded(loaded, bias):
    model = build(load_config("unet_narrow"))
    model.decode_head.conv_seg.bias.data[:] = 1
    CrackPriorHook().before_train(SimpleNamespace(iter=0, _load_from=loaded, model=model))
    assert model.decode_head.conv_seg.bias.item() == bias
