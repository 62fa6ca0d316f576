"""From the settings of one run to its config, its data, its identity and its files."""

import ast
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from mmengine.config import Config

from fgos.data.layouts import Pair
from fgos.data.splits import split_hash
from fgos.errors import FGOSError

from ..engine.builder import build_config, build_dataset
from ..engine.config.loading import find_config, folder_recipe
from ..engine.running.work_folder import BEST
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
        dataset_options: arguments for the datasets of all splits, such as ``invert`` or ``deal``.
        also_test: other datasets, named as ``dataset`` is, on whose test splits to score too.
        search: in words, the search that gave ``lr``. Rows with the same one are trained alike.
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
    steps: int | None = None
    device: str | None = None
    dataset_options: dict[str, Any] = field(default_factory=dict)
    also_test: list[str] = field(default_factory=list)
    search: str | None = None
    cuda_graph: bool = False

    def to_json(self) -> Record:
        # As Python text, because JSON would turn the tuples that some components need into lists.
        return {"format_version": FORMAT_VERSION, **asdict(self), "options": repr(self.options)}

    @classmethod
    def from_json(cls, content: Any) -> "RunSpec":
        if not isinstance(content, dict):
            raise FGOSError("A run is a JSON object with a model.")
        content = dict(content)
        if content.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise FGOSError(f"This release reads runs of format version {FORMAT_VERSION} only.")
        try:
            if isinstance(content.get("options"), str):
                content["options"] = ast.literal_eval(content["options"])
        except (ValueError, SyntaxError) as error:
            raise FGOSError("A run's options are a dict, or the Python text of one.") from error
        names = [each.name for each in fields(cls)]
        if unknown := sorted(content.keys() - names):
            raise FGOSError(f"A run has no setting {unknown[0]!r}. It has: {', '.join(names)}.")
        try:
            return msgspec.convert(content, cls)
        except msgspec.ValidationError as error:
            raise FGOSError(f"The run cannot be read: {error}.") from error


def find_recipe(dataset: str) -> tuple[Path, str | None]:
    """The config that gives a dataset's recipe, and its folder if it is a user's own."""
    try:
        return find_config(dataset, prefix="fgos_"), None
    except FGOSError:
        if not Path(dataset).expanduser().is_dir():
            raise
        return folder_recipe(), dataset


def load_run_config(spec: RunSpec, weights: Path | None = None) -> tuple[Config, str | None]:
    """The run's config, and the name of the config that gave its recipe.

    With ``weights``, the network and its input size are those that the file describes.
    """
    recipe, folder = (None, None) if spec.dataset is None else find_recipe(spec.dataset)
    cfg = build_config(
        spec.model,
        dataset=recipe,
        data=folder,
        data_root=None if folder else spec.data_root,
        weights=weights,
        testing=weights is not None,
        dataset_options=spec.dataset_options,
        options=spec.options,
        epochs=spec.epochs,
        steps=spec.steps,
        lr=spec.lr,
        seed=spec.seed,
    )
    # Each of a run's four runners would otherwise spend seconds formatting it for the log.
    cfg = Config(cfg.to_dict(), filename=cfg.filename, format_python_code=False)
    return cfg, recipe.stem.removeprefix("fgos_") if recipe else None


@dataclass(frozen=True)
class Split:
    data: str
    pairs: list[Pair]
    samples: int  # in an epoch, which may show a pair several times
    summary: Record
    mask_options: dict[str, Any]
    shared_test_share: float | None  # of test crops, whose source photograph is in training

    @property
    def has_twin_names(self) -> bool:
        """As a dealt DeepCrack can have. Its images then cannot each have a file in one folder."""
        return len({pair.image.stem for pair in self.pairs}) < len(self.pairs)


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
    share = contents.shared_test_share() if contents else None
    return Split(name, pairs, len(dataset), summary, getattr(dataset, "mask_options", {}), share)


class Plan:
    """A run before it starts. Plans that share ``known_splits`` read each split's files once.

    Attributes:
        others: the config and the test split of each dataset in ``also_test``, by its name.
    """

    def __init__(self, spec: RunSpec, known_splits: dict[str, Split] | None = None) -> None:
        self.spec = spec
        self.name = find_config(spec.model).stem
        self.cfg, self.recipe = load_run_config(spec)
        self.lr: float = self.cfg.optim_wrapper.optimizer.lr
        loop = self.cfg.train_cfg
        self.epochs: int | None = loop.get("max_epochs")
        self.steps: int | None = loop.max_iters if loop.get("type") == "StepTrainLoop" else None
        known = {} if known_splits is None else known_splits

        def read(cfg: Config, split: str) -> Split:
            source = identity.key_of(cfg.get(f"{split}_dataloader"))
            if source not in known:
                known[source] = _read_split(cfg, split)
            return known[source]

        needed = ("train", "val") if spec.val_only else ("train", "val", "test")
        self.splits = {split: read(self.cfg, split) for split in needed}
        self.others: dict[str, tuple[Config, Split]] = {}
        also_tested = [] if spec.val_only else spec.also_test
        for dataset in also_tested:
            cfg, _ = load_run_config(replace(spec, dataset=dataset, dataset_options={}))
            test = read(cfg, "test")
            if test.summary != self.splits["test"].summary:
                self.others[test.data] = cfg, test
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
        length = f"n{self.steps}" if self.steps else f"e{self.epochs or 0}"
        stem = f"{slug(self.name)}-{length}-lr{self.lr:g}-s{self.spec.seed}-{self.id}"
        return f"{slug(self.data)}/{stem}"

    @property
    def work_dir(self) -> Path:
        return Path(self.spec.work_dir, self._place)

    @property
    def result_path(self) -> Path:
        return Path(self.spec.results, f"{self._place}.json")

    @property
    def receipt_path(self) -> Path:
        """Where a finished training leaves what the result file is to say about it."""
        return self.work_dir / "trained.json"

    def is_trained(self) -> bool:
        return (self.work_dir / BEST).is_file() and self.receipt_path.is_file()

    def result(self) -> Record | None:
        """The stored result, if it holds all that this run is to score."""
        record = read_record(self.result_path, "run")
        if record is None:
            return None
        others = {data: each["split"] for data, each in record.get("others", {}).items()}
        done = all(record["splits"].get(name) == x.summary for name, x in self.splits.items())
        done &= all(others.get(data) == x.summary for data, (_, x) in self.others.items())
        return record if done else None
