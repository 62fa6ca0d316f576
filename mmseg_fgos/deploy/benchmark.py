"""Benchmarks of whole models, of the scan, of growth with image size, and of data loading.

Each returns rows for a table. Times are medians in milliseconds.
"""

import copy
import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from mmengine.config import Config
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample

from ..device import resolve_device
from ..engine.checkpoint.description import build_configured
from ..ops.scan import backends
from .cost import Work, gflops, hardware, median_ms, peak_mb
from .runtime import accelerate

Row = dict[str, Any]
CPU = torch.device("cpu")
TRAIN_BATCH = 4
SCAN_SHAPE = (16, 256, 64, 16)


def build(cfg: Config, device: torch.device = CPU) -> Any:
    """Build a config's model with fresh weights, downloading nothing."""
    init_default_scope(cfg.get("default_scope", "mmseg"))
    return build_configured(cfg).to(device).eval()


def _images(batch: int, size: int, device: torch.device) -> torch.Tensor:
    return torch.rand(batch, 3, size, size, device=device) * 255


def _inference(model: Any, batch: int, size: int, device: torch.device) -> Work:
    """The model as MMSegmentation runs it: normalised images to logits at their size."""
    x = _images(batch, size, device) / 64 - 2
    metas = [dict(img_shape=(size, size))] * batch
    return torch.no_grad()(partial(model.encode_decode, x, metas))


def _training_step(model: Any, batch: int, size: int, device: torch.device) -> Work:
    """Forward, the config's loss, backward and AdamW, on a copy of the model."""
    model = copy.deepcopy(model).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    x = _images(batch, size, device) / 64 - 2
    labels = (torch.rand(batch, 1, size, size, device=device) < 0.05).long()
    samples = [SegDataSample(gt_sem_seg=PixelData(data=label)) for label in labels]

    def step() -> None:
        model.parse_losses(model.loss(x, samples))[0].backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def training_step_ms(cfg: Config, batch: int, size: int, device: torch.device) -> float:
    step = _training_step(build(cfg, device), batch, size, device)
    return median_ms({"step": step}, device, repeats=3)["step"]


def model_size(model: Any, size: int = 256, device: torch.device = CPU) -> Row:
    x, metas = _images(1, size, device), [dict(img_shape=(size, size))]
    return dict(
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        gflops=gflops(lambda: model.encode_decode(x, metas)),
    )


def profile_model(cfg: Config, size: int = 256) -> Row:
    """Parameters, GFLOPs and eager latency at batch 1, on the GPU if there is one."""
    device = resolve_device()
    model = build(cfg, device)
    latency = median_ms(dict(latency_ms=_inference(model, 1, size, device)), device, 20)
    return model_size(model, size, device) | latency | dict(hardware=hardware(device))


def compare_models(
    configs: Mapping[str, Config],
    device: torch.device,
    size: int,
    repeats: int,
    paths: Sequence[str],
) -> list[Row]:
    """Size, speed and memory of each model, and its times on each deployed path."""
    rows: dict[str, Row] = {}
    works = {}
    for name, cfg in configs.items():
        model = build(cfg, device)
        own = dict(
            latency_ms=_inference(model, 1, size, device),
            batch8_ms=_inference(model, 8, size, device),
            train_step_ms=_training_step(model, TRAIN_BATCH, size, device),
        )
        for path in paths:
            forward = accelerate(model, path, (size, size))
            own[f"{path}_latency_ms"] = partial(forward, _images(1, size, device))
            own[f"{path}_batch8_ms"] = partial(forward, _images(8, size, device))
        rows[name] = dict(model=name) | model_size(model, size, device)
        rows[name] |= dict(
            inference_mb=peak_mb(own["latency_ms"]), train_mb=peak_mb(own["train_step_ms"])
        )
        works[name] = own
    # Every latency is timed in the same rounds, so that any two of them make a fair ratio.
    for kind in ("latency_ms", "batch8_ms", "train_step_ms"):
        rivals = {(n, c): work for n in works for c, work in works[n].items() if c.endswith(kind)}
        for (name, column), time in median_ms(rivals, device, repeats).items():
            rows[name][column] = time
    return [row | dict(images_per_s=8000 / row["batch8_ms"]) for row in rows.values()]


def compare_scans(device: torch.device, repeats: int) -> list[Row]:
    """Every back end that can run, and mambapy's parallel scan if it is installed."""
    scans = {
        name: partial(backends.run, backends.choose(name, device))
        for name in backends.BACKENDS
        if backends.missing(name, device) is None
    }
    try:
        from mambapy.mamba import MambaBlock

        scans["mambapy"] = partial(MambaBlock.selective_scan, None)  # it does not use self
    except ImportError:
        pass
    inputs = backends.example_inputs(SCAN_SHAPE, device)
    dy = torch.randn_like(inputs[0])

    def both(scan: Any) -> None:
        torch.autograd.grad(scan(*inputs), inputs, dy)

    forward = {name: torch.no_grad()(partial(scan, *inputs)) for name, scan in scans.items()}
    alone = median_ms(forward, device, repeats)
    total = median_ms({name: partial(both, scan) for name, scan in scans.items()}, device, repeats)
    return [dict(scan=n, forward_ms=alone[n], forward_backward_ms=total[n]) for n in scans]


def measure_scaling(
    configs: Mapping[str, Config], device: torch.device, sizes: Sequence[int], repeats: int
) -> list[Row]:
    """Eager time and memory for one image of each size."""
    models = {name: build(cfg, device) for name, cfg in configs.items()}
    works = {(n, s): _inference(models[n], 1, s, device) for n in models for s in sizes}
    rows = []
    for (name, size), time in median_ms(works, device, repeats).items():
        memory, megapixels = peak_mb(works[name, size]), size**2 / 1e6
        rows.append(
            dict(model=name, size=size, latency_ms=time, inference_mb=memory)
            | dict(ms_per_megapixel=time / megapixels, mb_per_megapixel=memory / megapixels)
        )
    return rows


def measure_loading(configs: Mapping[str, Config], device: torch.device, repeats: int) -> list[Row]:
    """The time to load and augment a batch, after the first epoch, beside the step it feeds."""
    rows = []
    for name, cfg in configs.items():
        model = build(cfg, device)
        loader = Runner.build_dataloader(cfg.train_dataloader, seed=0)
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
        for _ in range(min(len(loader), 1000)):
            images = next(batches)["inputs"]
        step = _training_step(model, loader.batch_size, images[0].shape[-1], device)
        works: dict[str, Work] = dict(loading_ms=partial(next, batches), train_step_ms=step)
        times = median_ms(works, device, repeats)
        share = 100 * times["loading_ms"] / times["train_step_ms"]
        rows.append(dict(model=name, **times, loading_percent=share))
    return rows
