"""From the settings of one run to its config, its data, its identity and its files."""

import ast
import copy
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import DefaultScope
from mmseg.registry import DATASETS

from fgos.data.layouts import Pair
from fgos.data.splits import split_hash
from fgos.errors import FGOSError

from ..engine import config as configs
from ..engine.config import config_mistakes
from . import identity
from .records import FORMAT_VERSION, Record, read_record, slug


@dataclass(frozen=True)
class RunSpec:
    """One model, trained on one dataset with one seed. None leaves a setting to the config.

    Attributes:
        model: a config's name or path.
        dataset: the config that gives the data and the recipe, or a folder of one's own.
        options: dotted config keys and their values.
        val_only: score the validation split alone.
        maps: keep the probability maps, from which the side-by-side pictures are drawn.
        note: free text, for the result file and the captions.
    """

    model: str
    dataset: str | None = None
    seed: int = 0
    epochs: int | None = None
    lr: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    amp: bool = False
    compile: bool = False
    val_only: bool = False
    maps: bool = True
    note: str | None = None
    data_root: str | None = None
    results: str = "results"
    work_dir: str = "work_dirs/compare"

    def to_json(self) -> Record:
        # As Python text, because JSON would turn the tuples that some components need into lists.
        return {"format_version": FORMAT_VERSION, **asdict(self), "options": repr(self.options)}

    @classmethod
    def from_json(cls, content: Any) -> "RunSpec":
        names = [each.name for each in fields(cls)]
        if not isinstance(content, dict) or "model" not in content:
            raise FGOSError(f"A run is a JSON object with a model. Its keys: {', '.join(names)}.")
        content = dict(content)
        if content.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise FGOSError(f"This release reads runs of format version {FORMAT_VERSION} only.")
        if isinstance(content.get("options"), str):
            with suppress(ValueError, SyntaxError):  # what stays text is refused below
                content["options"] = ast.literal_eval(content["options"])
        for key, value in content.items():
            if key not in names:
                raise FGOSError(f"A run has no setting {key!r}. It has: {', '.join(names)}.")
            kind = cls.__annotations__[key]
            if not isinstance(value, dict if key == "options" else kind):
                raise FGOSError(
                    f"A run's {key} is {getattr(kind, '__name__', kind)}, not {value!r}."
                )
        return cls(**content)


def load_run_config(spec: RunSpec) -> tuple[Config, str | None]:
    """The run's config, and the name of the config that gave its recipe."""
    recipe, folder = None, None
    if spec.dataset is not None:
        try:
            recipe = configs.find_config(spec.dataset, prefix="fgos_")
        except FGOSError:
            if not Path(spec.dataset).is_dir():
                raise
            recipe, folder = configs.folder_recipe(), spec.dataset
    cfg = configs.load_config(spec.model, dataset=recipe, data_root=spec.data_root)
    configs.set_data(cfg, folder)
    configs.set_options(cfg, spec.options)
    if spec.epochs is not None:
        configs.set_epochs(cfg, spec.epochs)
    if spec.lr is not None:
        configs.set_lr(cfg, spec.lr)
    configs.set_seed(cfg, spec.seed)
    # Each of a run's four runners would otherwise spend seconds formatting it for the log.
    cfg = Config(cfg.to_dict(), filename=cfg.filename, format_python_code=False)
    return cfg, recipe.stem.removeprefix("fgos_") if recipe else None


def build_dataset(cfg: Config, split: str) -> Any:
    if not cfg.get(f"{split}_dataloader"):
        raise FGOSError(f"The config has no {split}_dataloader, which a comparison needs.")
    dataset = copy.deepcopy(cfg[f"{split}_dataloader"].dataset)
    if "split" in dataset:
        dataset.serialize_data = False  # it costs a full garbage collection, and only helps loaders
    with DefaultScope.overwrite_default_scope("mmseg"), config_mistakes():
        return DATASETS.build(dataset)


@dataclass(frozen=True)
class Split:
    data: str
    pairs: list[Pair]
    summary: Record


def _read_split(cfg: Config, split: str) -> Split:
    dataset = build_dataset(cfg, split)
    if hasattr(dataset, "pairs"):
        pairs = dataset.pairs
    else:  # one of MMSegmentation's own, or a wrapper
        infos = map(dataset.get_data_info, range(len(dataset)))
        paths = [(Path(i["img_path"]), Path(i["seg_map_path"]), i.get("group")) for i in infos]
        pairs = [Pair(image, mask, group or image.stem) for image, mask, group in paths]
        pairs = list(dict.fromkeys(pairs))  # RepeatDataset lists each several times
    name = type(dataset).__name__.removesuffix("Dataset")
    if contents := getattr(dataset, "contents", None):
        name = contents.source.folder or contents.root.resolve().name
    summary = {"hash": split_hash(pairs), "key": identity.split_key(pairs), "images": len(pairs)}
    return Split(name, pairs, summary)


class Plan:
    """A run before it starts. Plans that share ``known_splits`` read each split's files once."""

    def __init__(self, spec: RunSpec, known_splits: dict[str, Split] | None = None) -> None:
        self.spec = spec
        self.name = configs.find_config(spec.model).stem
        self.cfg, self.recipe = load_run_config(spec)
        self.lr: float = self.cfg.optim_wrapper.optimizer.lr
        self.epochs: int | None = self.cfg.train_cfg.get("max_epochs")
        known = {} if known_splits is None else known_splits
        self.splits = {}
        for split in ("train", "val") if spec.val_only else ("train", "val", "test"):
            source = identity.key_of(self.cfg.get(f"{split}_dataloader"))
            if source not in known:
                known[source] = _read_split(self.cfg, split)
            self.splits[split] = known[source]
        self.data = self.splits["val"].data

        # The test split stays out of these, so that a run scored on validation alone can be
        # tested later without training again.
        learned_from = [self.splits[split].summary["key"] for split in ("train", "val")]
        self.keys = {
            "protocol": identity.protocol_key(self.cfg, learned_from),
            "variant": identity.variant_key(self.cfg, spec.amp),
            "network": identity.network_key(self.cfg),
        }
        self.id = identity.key_of(self.name, self.keys, spec.seed)

    def __str__(self) -> str:
        return f"{self.name} on {self.data}, lr {self.lr:g}, seed {self.spec.seed}"

    @cached_property
    def _place(self) -> str:
        stem = f"{slug(self.name)}-e{self.epochs or 0}-lr{self.lr:g}-s{self.spec.seed}-{self.id}"
        return f"{slug(self.data)}/{stem}"

    @property
    def work_dir(self) -> Path:
        return Path(self.spec.work_dir, self._place)

    @property
    def result_path(self) -> Path:
        return Path(self.spec.results, f"{self._place}.json")

    def result(self) -> Record | None:
        """The stored result, if it holds all that this run is to score."""
        record = read_record(self.result_path, "run")
        wanted = self.splits.items()
        done = record and all(record["splits"].get(name) == split.summary for name, split in wanted)
        return record if done else None
