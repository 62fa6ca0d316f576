"""Finding a config by name, and reading it."""

import difflib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.utils import import_modules_from_strings

from fgos.errors import FGOSError

from .edits import set_data, set_network, set_options
from .nests import as_list

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the configs inside the package; a checkout keeps them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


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


def folder_recipe(crops: bool = False) -> Path:
    """Return the config that trains on a user's own folder, resized or in native crops."""
    return CONFIGS / "fgos" / ("fgos_u_folder_crops.py" if crops else "fgos_u_folder.py")
