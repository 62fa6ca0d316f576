"""A digest of the user's own modules that a config imports, so that editing one makes a new run."""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from mmengine.config import Config

from ..engine.config.nests import as_list

_OURS = ("fgos", "mmseg_fgos")


def own_code_digests(cfg: Config) -> list[str]:
    """Of each module in ``custom_imports``, and of those that it imports from beside it.

    Comments and layout do not count.
    """
    trees: dict[Path, ast.Module] = {}
    for name in as_list(cfg.get("custom_imports", {}).get("imports")):
        for root in _roots(name.partition(".")[0]):
            _gather(name, root, trees)
    return sorted(hashlib.sha256(ast.unparse(tree).encode()).hexdigest() for tree in trees.values())


def _roots(package: str) -> list[Path]:
    """The folders on the import path that hold this imported top-level module."""
    module = sys.modules.get(package)
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return [Path(place).parent for place in places if place]


def _gather(name: str, root: Path, trees: dict[Path, ast.Module]) -> None:
    parts = name.split(".")
    if parts[0] in _OURS:
        return
    packages = [root.joinpath(*parts[: depth + 1], "__init__.py") for depth in range(len(parts))]
    # An installed package has every other library beside it.
    installed = root == Path(sysconfig.get_path("purelib"))
    for file in (*packages, root.joinpath(*parts[:-1], f"{parts[-1]}.py")):
        if file.is_file() and file not in trees:
            trees[file] = ast.parse(file.read_bytes())
            for other in _imported(trees[file], ".".join(file.parent.relative_to(root).parts)):
                if not installed or other.partition(".")[0] == parts[0]:
                    _gather(other, root, trees)


def _imported(tree: ast.Module, package: str) -> Iterator[str]:
    """Every name that may be a module which this code imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
