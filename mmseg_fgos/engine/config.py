"""Finding configs by name, pairing a network with a recipe, and the edits behind the flags."""

import copy
import difflib
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config, ConfigDict
from mmengine.runner import Runner
from mmengine.utils import import_modules_from_strings

from fgos.errors import FGOSError

from .nests import as_list, dicts_in, steps_of
from .schedule import set_epochs, set_lr, set_steps

__all__ = [
    "load_config",
    "set_data",
    "set_epochs",
    "set_lr",
    "set_network",
    "set_seed",
    "set_steps",
]

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a checkout keeps them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
SPLITS = ("train", "val", "test")
_OPTIONAL_KEYS = {
    *inspect.signature(Runner).parameters,
    *("compile", "description", "find_unused_parameters", "model_wrapper_cfg", "sync_bn"),
}


def find_config(name_or_path: str | Path, prefix: str = "") -> Path:
    """Return the file itself, or the packaged config of that name (``prefix`` may be left out)."""
    path = Path(name_or_path).expanduser()
    return path if path.is_file() else _packaged(name_or_path, prefix)


def _packaged(name_or_path: str | Path, prefix: str = "") -> Path:
    path = Path(name_or_path)
    files = sorted(f for f in CONFIGS.rglob("[!_]*.py") if "_base_" not in f.parts)
    wanted = path.as_posix().removesuffix(".py")
    for name in (prefix + wanted.lower(), wanted):
        for file in files:
            if file.as_posix().endswith(f"/{name}.py"):
                return file
    names = [file.stem.removeprefix(prefix) for file in files if file.stem.startswith(prefix)]
    close = difflib.get_close_matches(path.stem, names)
    hint = f"Did you mean {' or '.join(close)}?" if close else f"Names: {', '.join(names)}."
    raise FGOSError(f"{name_or_path} is neither a file nor the name of a packaged config. {hint}")


def _find_base(name: str, config: str) -> tuple[str, str | None]:
    """Let ``_base_`` be ``"fgos_folder"`` or ``"mmseg_fgos::fgos/fgos_folder.py"`` too."""
    package, _, inside = name.rpartition("::")
    if package in ("mmseg_fgos", "mmseg-fgos"):
        return str(CONFIGS / inside if (CONFIGS / inside).is_file() else _packaged(inside)), None
    if name.isidentifier():
        return str(_packaged(name)), None
    return _mmengines_find_base(name, config)


_mmengines_find_base = Config._get_cfg_path
Config._get_cfg_path = staticmethod(_find_base)


def _import_custom_modules(cfg: Config, folder: Path) -> None:
    imports = cfg.get("custom_imports") or {}
    tops = [name.partition(".")[0] for name in as_list(imports.get("imports"))]
    beside = any((folder / top).is_dir() or (folder / f"{top}.py").is_file() for top in tops)
    # It stays, for loader workers that are spawned, and comes last, so that it shadows nothing.
    if beside and str(folder) not in sys.path:
        sys.path.append(str(folder))
    if imports:
        import_modules_from_strings(**imports)


def _read(path: Path) -> Config:
    if path.suffix not in (".py", ".json", ".yaml", ".yml"):
        raise FGOSError(f"{path} is not a config file: give a .py file or a packaged name.")
    try:
        cfg = Config.fromfile(path, import_custom_modules=False)
        _import_custom_modules(cfg, path.absolute().parent)
    except Exception as error:  # a config is the user's own code, and can fail in any way
        raise FGOSError(f"{path} cannot be read: {type(error).__name__}: {error}") from error
    if "model" not in cfg:
        raise FGOSError(f"{path} defines no `model`: give a whole config, not one of its bases.")
    return cfg


def load_recipe(dataset: str | Path) -> Config:
    """Read the config that ``dataset`` names: ``"crackmap"`` stands for ``fgos_crackmap``."""
    return _read(find_config(dataset, prefix="fgos_"))


def load_config(
    name_or_path: str | Path,
    *,
    dataset: str | Path | None = None,
    data_root: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
) -> Config:
    """Read a config file, or a packaged config such as ``"fgos_deepcrack"``.

    Args:
        dataset: A second config, named as for :func:`load_recipe`, that supplies everything
            but the network: data, loss, schedule, hooks, ``test_cfg`` and metrics.
        data_root: The folder that holds ``DeepCrack/``, ``TUT/`` and so on.
        options: Dotted keys and their new values, applied last.
    """
    cfg = _read(find_config(name_or_path))
    if dataset is not None:
        network, cfg = cfg, load_recipe(dataset)
        set_network(cfg, network.model)
        imports = [c.get("custom_imports", {}).get("imports") for c in (cfg, network)]
        cfg.custom_imports = dict(imports=sorted({*as_list(imports[0]), *as_list(imports[1])}))
    set_data(cfg, data_root)
    set_options(cfg, options)
    return cfg


def set_options(cfg: Config, options: Mapping[str, Any] | None) -> None:
    """Merge dotted keys into ``cfg``, refusing one that nothing would read."""
    options = dict(options or {})
    if "data_root" in options:  # MMSegmentation's configs have one, which nothing reads again
        set_data(cfg, str(options.pop("data_root")))
    for section in (key.partition(".")[0] for key in options):
        if section not in cfg and section not in _OPTIONAL_KEYS:
            raise FGOSError(f"The config has no `{section}`. It has: {', '.join(sorted(cfg))}.")
    try:
        cfg.merge_from_dict(options)
    except (KeyError, TypeError) as error:
        raise FGOSError(f"The options {options} do not fit the config: {error}") from error
    loop = cfg.get("train_cfg") or {}
    if loop.get("type") == "StepTrainLoop" and "max_epochs" in loop:  # laid over a recipe in steps
        interval = {key: loop[key] for key in ("val_interval",) if key in loop}
        set_epochs(cfg, loop.pop("max_epochs"))
        cfg.train_cfg.update(interval)
    testing = cfg.model.get("test_cfg") or {}
    if testing.get("mode") == "slide" and not {"crop_size", "stride"} <= testing.keys():
        raise FGOSError(
            "Sliding windows need model.test_cfg.crop_size and model.test_cfg.stride, such as "
            '"(256,256)" and "(192,192)".'
        )


@contextmanager
def config_mistakes() -> Iterator[None]:
    """Report what a component's constructor rejects as a mistake in the config."""
    try:
        yield
    except (AssertionError, KeyError, TypeError, ValueError) as error:
        raise FGOSError(
            f"The config cannot be built ({type(error).__name__}: {error}). "
            "Check it and any --cfg-options."
        ) from error


def resize_steps(node: Any) -> list[dict]:
    """Return the ``ResizeForTest`` transforms in a dataloader or pipeline config."""
    return steps_of(node, "ResizeForTest")


def set_network(cfg: Config, network: Mapping[str, Any]) -> None:
    """Put ``network`` in place of ``cfg.model``, keeping the recipe's loss and ``test_cfg``."""
    recipe, model = cfg.model, ConfigDict(copy.deepcopy(network))
    loss = as_list(recipe.decode_head)[-1].get("loss_decode")
    auxiliary = as_list(model.get("auxiliary_head"))
    for head in as_list(model.decode_head) + auxiliary if loss else []:
        # How much an auxiliary head counts belongs to the network's design.
        own = as_list(head.get("loss_decode"))
        share = own[0].get("loss_weight", 1.0) if own and any(head is a for a in auxiliary) else 1
        head["loss_decode"] = copy.deepcopy(loss)
        for term in as_list(head["loss_decode"]) if share != 1 else []:
            term["loss_weight"] = share * term.get("loss_weight", 1.0)
    model.test_cfg = recipe.get("test_cfg", dict(mode="whole"))
    # Padding to a fixed size follows the recipe's crops; normalisation stays with the network.
    padding, own_padding = (m.get("data_preprocessor", {}) for m in (recipe, model))
    if own_padding.get("size"):
        own_padding.update({key: padding.get(key) for key in ("size", "size_divisor")})
    cfg.model = model


def folder_recipe(crops: bool = False) -> Path:
    """Return the config that trains on a user's own folder, resized or in native crops."""
    return CONFIGS / "fgos" / ("fgos_u_folder_crops.py" if crops else "fgos_u_folder.py")


def set_input(cfg: Config, size: Sequence[int] | None, test_cfg: dict | None) -> None:
    """Test at this input (height, width), None for native, and whole or in sliding windows."""
    for step in resize_steps([cfg.get(key) for key in ("test_dataloader", "tta_pipeline")]):
        step["input_size"] = tuple(size) if size else None
    cfg.model.test_cfg = test_cfg or dict(mode="whole")


def datasets_in(cfg: Config) -> list[dict]:
    """The configs of the datasets that read files, in all three loaders."""
    nodes = dicts_in([cfg.get(f"{split}_dataloader") for split in SPLITS])
    return [node for node in nodes if "split" in node or "data_root" in node]


def set_data(cfg: Config, data_root: str | Path | None = None, **arguments: Any) -> None:
    """Give the dataset of every split this ``data_root``, and any further ``arguments``."""
    if data_root is not None:
        arguments["data_root"] = str(Path(data_root).expanduser().resolve())
    for dataset in datasets_in(cfg):
        dataset.update(arguments)


def set_seed(cfg: Config, seed: int) -> None:
    """Seed the initial weights, the order of the samples and the augmentation."""
    if not 0 <= seed < 2**31:
        raise FGOSError(f"The seed must lie between 0 and {2**31 - 1}, not {seed}.")
    cfg.merge_from_dict({"randomness.seed": seed})
