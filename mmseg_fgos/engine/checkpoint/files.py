"""Reading and writing checkpoints (.pth) and weights (.safetensors). Neither can run code."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from mmengine.config import Config
from mmengine.runner import CheckpointLoader
from mmseg.models.segmentors import BaseSegmentor

from fgos.detection.description import parse_description
from fgos.errors import FGOSError
from fgos.io.files import atomic_path

from ...compat import load_from_local
from .description import build_configured, build_network, describe, inherited_keys, with_inherited
from .fit import changed_settings, check_fit
from .integrity import CHECKSUM, checksum, find_damage


@CheckpointLoader.register_scheme(r".*\.safetensors$", force=True)
def load_from_safetensors(filename: str | Path, map_location: object = None) -> dict[str, Any]:
    """Give a weights file the shape of a checkpoint, so that MMEngine's ``load_from`` takes it."""
    with safetensors.safe_open(Path(filename).expanduser(), "pt") as file:
        state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118  (no dict)
        meta: dict[str, Any] = dict(file.metadata() or {})
    if damage := find_damage(state, meta.get(CHECKSUM)):
        raise FGOSError(f"{filename} is damaged: {damage}. Copy or download it again.")
    meta.update(
        {key: json.loads(meta[key]) for key in ("dataset_meta", "photographs") if key in meta}
    )
    return {"meta": meta, "state_dict": state}


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Read a local file of either kind as a dict that has ``meta`` and ``state_dict``."""
    path = Path(path).expanduser()
    if not path.is_file():
        hint = f" Did you mean {path / 'best.pth'}?" if (path / "best.pth").is_file() else ""
        raise FGOSError(f"There is no checkpoint file at {path}.{hint}")
    if path.suffix == ".onnx":
        raise FGOSError(f"{path} can only predict. Give the .pth or .safetensors it was made from.")
    try:
        content = (load_from_safetensors if path.suffix == ".safetensors" else load_from_local)(
            path
        )
    except (PermissionError, FGOSError):
        raise
    except Exception as error:  # damage surfaces as almost any exception
        if "Unsupported global" in str(error) or "blocked" in str(error):
            raise FGOSError(
                f"{path} holds Python objects, and loading those could run code. "
                "Ask for a file with tensors only, such as safetensors."
            ) from error
        raise FGOSError(
            f"{path} is truncated, damaged or not a checkpoint. Copy or download it again."
        ) from error
    if isinstance(content, dict) and "state_dict" not in content:
        content = {"state_dict": content}
    state = content.get("state_dict") if isinstance(content, dict) else None
    if not (
        isinstance(state, dict)
        and state
        and all(isinstance(k, str) and isinstance(v, torch.Tensor) for k, v in state.items())
        and isinstance(content.setdefault("meta", {}), dict)
    ):
        raise FGOSError(f"{path} holds no model weights. Give the best.pth of a training run.")
    stored_description(content, path)  # refuses a newer format
    return content


def stored_description(checkpoint: Mapping[str, Any], source: object) -> dict[str, Any] | None:
    """Return a loaded checkpoint's description, or None if other software wrote it."""
    text = checkpoint.get("meta", {}).get("description")
    return None if text is None else parse_description(text, source)


def _described(path: str | Path, cfg: Config | None) -> tuple[dict[str, Any], dict[str, Any]]:
    checkpoint = read_checkpoint(path)
    description = stored_description(checkpoint, path) or (cfg and describe(cfg))
    if not description:
        raise FGOSError(
            f"{path} does not describe its model, so it was not written by mmseg-fgos. "
            "Use it together with its config."
        )
    return checkpoint, description


def read_description(path: str | Path, cfg: Config | None = None) -> dict[str, Any]:
    """Return a file's JSON description; if other software wrote it, that of ``cfg``."""
    return _described(path, cfg)[1]


def require_same_settings(cfg: Config, checkpoint: Mapping[str, Any], source: object) -> None:
    """Refuse to run weights as another network than the one that they were trained in."""
    if changed := changed_settings(cfg, stored_description(checkpoint, source), source):
        raise FGOSError(f"{changed} Use the config that it was trained with, or give none.")


def load_model(path: str | Path, cfg: Config | None = None) -> BaseSegmentor:
    """Load a .pth or .safetensors file as a model on the CPU, in evaluation mode.

    ``model.description`` holds ``format_version``, ``model``, ``input_size`` and any extra keys.
    With ``cfg``, the weights go into that config's model instead of the one the file describes.
    """
    checkpoint, description = _described(path, cfg)
    stored = stored_description(checkpoint, path)
    if cfg is None:
        model = build_network(description, path, checkpoint["state_dict"])
    else:
        own = describe(cfg)
        description = with_inherited(own, inherited_keys(description, own))
        require_same_settings(cfg, checkpoint, path)
        model = build_configured(cfg)
    check_fit(model, checkpoint["state_dict"], path, stored)
    model.load_state_dict(checkpoint["state_dict"])
    model.description = description
    return model.eval()


def _write(path: str | Path, content: bytes | memoryview) -> None:
    try:
        with atomic_path(path) as partial:
            partial.write_bytes(content)
    except FGOSError:  # a full disk or a locked file, already named
        raise
    except OSError as error:
        raise FGOSError(
            f"Cannot write {path}: {error.strerror}. Choose another folder; "
            "what was saved before is intact."
        ) from error


def write_checkpoint(checkpoint: Mapping[str, Any], path: str | Path) -> None:
    # Through memory, because torch reports a full disk as an obscure RuntimeError.
    buffer = io.BytesIO()
    torch.save(checkpoint, buffer)
    _write(path, buffer.getbuffer())


def save_weights(
    checkpoint: str | Path,
    out_safetensors: str | Path,
    *,
    half: bool = True,
    extra: Mapping[str, Any] | None = None,
    cfg: Config | None = None,
) -> None:
    """Write a checkpoint's weights and description, with the ``extra`` keys, as safetensors.

    ``half`` stores kernels and matrices as float16. Vectors, such as the normalisation
    statistics, are few and sensitive, and keep their precision. ``cfg`` describes a checkpoint
    that other software wrote.
    """
    if Path(out_safetensors).suffix != ".safetensors":
        raise FGOSError(f"{out_safetensors} must end in .safetensors.")
    content, description = _described(checkpoint, cfg)
    tensors = {}
    for name, tensor in content["state_dict"].items():
        if half and tensor.ndim > 1 and tensor.is_floating_point():
            tensor = tensor.half() if tensor.half().isfinite().all() else tensor
        tensors[name] = tensor.clone(memory_format=torch.contiguous_format)
    text = json.dumps({**description, **(extra or {})})
    metadata = {"description": text, CHECKSUM: checksum(tensors)}
    if photographs := content["meta"].get("photographs"):
        metadata["photographs"] = json.dumps(photographs, separators=(",", ":"))
    if dataset_meta := content["meta"].get("dataset_meta"):
        colours = {key: dataset_meta.get(key) for key in ("classes", "palette")}
        metadata["dataset_meta"] = json.dumps(colours)
    _write(out_safetensors, safetensors.torch.save(tensors, metadata))
