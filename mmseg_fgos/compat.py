"""All that adapts MMSegmentation to current torch, each with its reason."""

import importlib
import os
import pkgutil
import sys
import types
import warnings
import zipfile
from importlib.util import find_spec
from typing import Any, NoReturn

import mmengine.config.config
import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader

from fgos.errors import FGOSError


def _stand_in_for_compiled_ops() -> None:
    """MMSegmentation imports ``mmcv.ops`` everywhere, and mmcv-lite cannot provide it.

    ``mmcv._ext`` itself stays absent, because MMEngine probes it.
    """
    if find_spec("mmcv._ext") is not None:
        return

    def needs_compiled_mmcv(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError("This operator needs the compiled mmcv; mmcv-lite is installed.")

    ops = types.ModuleType("mmcv.ops")
    vars(ops).update(
        point_sample=needs_compiled_mmcv,
        sigmoid_focal_loss=needs_compiled_mmcv,
        CrissCrossAttention=None,
        PSAMask=None,
    )
    sys.modules["mmcv.ops"] = ops

    # Importing this warns about a detection operator that no segmentor here uses.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Fail to import ``MultiScaleDeformableAttention``")
        importlib.import_module("mmcv.cnn.bricks.transformer")


def _restore_find_loader() -> None:
    """MMEngine asks ``pkgutil.find_loader``, which Python 3.14 dropped, for ``mmcv._ext``."""
    if not hasattr(pkgutil, "find_loader"):
        vars(pkgutil)["find_loader"] = lambda name: getattr(find_spec(name), "loader", None)


def _import_torchvision_without_its_operators() -> None:
    """MMEngine and timm import torchvision, which fails if it was built for another torch.

    Neither calls its compiled operators, so it is enough to declare the two that it looks up.
    """
    if find_spec("torchvision") is None:
        return
    try:
        importlib.import_module("torchvision")
    except RuntimeError:
        for name in [name for name in sys.modules if name.startswith("torchvision.")]:
            del sys.modules[name]
        schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
        for operator in ("nms", "qnms"):
            torch.library.define(f"torchvision::{operator}", schema)
        importlib.import_module("torchvision")


def _create_timm_model(model_name: str, **options: Any) -> Any:
    """For ``TIMMBackbone``, whose own failures are tracebacks."""
    try:
        import timm
    except ImportError as error:
        raise FGOSError(
            f"The encoder {model_name} needs timm, which does not import ({error}). "
            'Install it with: pip install "mmseg-fgos[timm]"'
        ) from error
    try:
        return timm.create_model(model_name, **options)
    except Exception as error:  # those of timm and of the Hub's client have no common base
        raise FGOSError(f"timm cannot build or fetch {model_name}: {error}") from error


def _give_timm_backbones_plain_errors() -> None:
    backbones: Any = importlib.import_module("mmseg.models.backbones.timm_backbone")
    backbones.timm = types.SimpleNamespace(create_model=_create_timm_model)


def _build_losses_from_the_registry() -> None:
    """Every decode head calls MMSegmentation's own deprecated ``build_loss``, which no user can
    mend. Give it the replacement that the deprecation names."""
    heads: Any = importlib.import_module("mmseg.models.decode_heads.decode_head")
    heads.build_loss = importlib.import_module("mmseg.registry").MODELS.build


def _let_the_inferencer_load_photographs() -> None:
    """``MMSegInferencer`` insists on ``LoadImageFromFile``, and would run ``LoadMask`` too."""
    inferencer: Any = importlib.import_module("mmseg.apis").MMSegInferencer
    stock = inferencer._init_pipeline

    def init_pipeline(self: Any, cfg: Any) -> Compose:
        steps = cfg.get("test_pipeline") or [{}]
        if steps[0].get("type") != "LoadPhoto":
            return stock(self, cfg)
        from_file, from_array = Compose(steps[:1]), Compose([dict(type="InferencerLoader")])

        def load(given: Any) -> dict:
            return from_file(dict(img_path=given)) if isinstance(given, str) else from_array(given)

        return Compose([load, *steps[1:]])

    inferencer._init_pipeline = init_pipeline


def _draw_on_contiguous_pictures() -> None:
    """``browse_dataset.py`` hands the visualizer a transposed view, which OpenCV cannot draw on."""
    visualizer: Any = importlib.import_module("mmseg.visualization").SegLocalVisualizer
    stock = visualizer._draw_sem_seg
    visualizer._draw_sem_seg = lambda self, image, *args, **kwargs: stock(
        self, np.ascontiguousarray(image), *args, **kwargs
    )


def _open_config(path: str, mode: str = "r", **options: Any) -> Any:
    """MMEngine parses configs as plain UTF-8, and fails on the mark that Windows editors add."""
    if mode == "r":
        options["encoding"] = "utf-8-sig"
    return open(path, mode, **options)


def _history_statistic(owner: object, name: str) -> object:
    """Stand in for the ``getattr`` by which a pickled ``HistoryBuffer`` names its methods."""
    if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
        raise ValueError(f"the file asks for the attribute {name!r}")
    return getattr(owner, name)


def _check_crcs(filename: str) -> None:
    """A checkpoint is a zip archive, whose checksums torch writes and never reads."""
    if not zipfile.is_zipfile(filename):
        return  # the format of torch 1.5 and earlier has none
    with zipfile.ZipFile(filename) as archive:
        # torch can be told to leave them all zero.
        if any(entry.CRC for entry in archive.infolist()) and (entry := archive.testzip()):
            raise FGOSError(
                f"{filename} is damaged: the checksum of {entry} does not match. "
                "Copy or download it again."
            )


def load_from_local(filename: str | os.PathLike, map_location: Any = "cpu") -> Any:
    """``torch.load`` for MMEngine's checkpoints, which torch 2.6 and later refuse as they are.

    Only the types of MMEngine's logs are let in, so a file that carries code is still refused.
    """
    _check_crcs(os.path.expanduser(filename))
    number_types = (np.float16, np.float32, np.float64, np.int32, np.int64, np.uint8, np.bool_)
    allowed: list[Any] = [HistoryBuffer, (_history_statistic, "builtins.getattr")]
    allowed += [np.ndarray, np.dtype, *(type(np.dtype(kind)) for kind in number_types)]
    for maker in (np.empty(0).__reduce__()[0], np.float64(0).__reduce__()[0]):
        # NumPy 1 and NumPy 2 write different module names.
        allowed += [(maker, f"numpy.{c}.multiarray.{maker.__name__}") for c in ("core", "_core")]  # type: ignore[union-attr]
    with torch.serialization.safe_globals(allowed):
        checkpoint = torch.load(os.path.expanduser(filename), map_location, weights_only=True)
    if isinstance(checkpoint, dict) and isinstance(checkpoint.get("meta"), dict):
        checkpoint["meta"].pop("config", None)  # Runner.resume would execute this text
    elif isinstance(checkpoint, dict) and all(map(torch.is_tensor, checkpoint.values())):
        checkpoint = {"state_dict": checkpoint}  # EMAHook cannot take bare weights
    return checkpoint


_restore_find_loader()
_import_torchvision_without_its_operators()
_stand_in_for_compiled_ops()
_give_timm_backbones_plain_errors()
_build_losses_from_the_registry()
_let_the_inferencer_load_photographs()
_draw_on_contiguous_pictures()
mmengine.config.config.open = _open_config
CheckpointLoader.register_scheme("", load_from_local, force=True)
