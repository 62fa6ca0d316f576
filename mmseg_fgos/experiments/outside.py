"""Rows that a comparison scores but does not train: a checkpoint, or a folder of predictions."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fgos.detection.shipped import find_weights
from fgos.io.files import as_path, file_digest

from ..engine.running.work_folder import BEST, LAST
from . import identity
from .own_code import own_code_digests
from .plan import Plan, RunSpec, find_recipe, load_run_config
from .predictions import find_predictions, score_predictions
from .records import read_record, slug, write_record
from .scoring import count_parameters, describe_run, score_checkpoint

_UNKNOWN = ("config", "epochs", "lr", "pretraining", "parameters", "selected_by")


@dataclass(frozen=True)
class Outside:
    """Where such a row comes from.

    Attributes:
        source: "checkpoint" or "predictions".
        config: gives the network, for a checkpoint that does not describe one of known parts.
        suffix: what follows the photograph's stem in a prediction's name.
    """

    source: str
    name: str
    path: Path
    config: str | None = None
    suffix: str = ""

    @classmethod
    def parse(cls, source: str, text: str, suffix: str = "") -> "Outside":
        """From ``PATH``, ``NAME=PATH`` or ``CONFIG.py=PATH``."""
        named = "=" in text and not as_path(text).exists()
        name, place = text.split("=", 1) if named else ("", text)
        path = as_path(place)
        if name.endswith(".py"):
            return cls(source, Path(name).stem, path, name, suffix)
        whole = path.absolute()
        own = whole.name if source == "predictions" else whole.stem
        own = whole.parent.name if whole.name in (BEST, LAST) else own
        return cls(source, name or own, path, None, suffix)


def add_row(row: Outside, spec: RunSpec, say: Callable[[str], None] = print) -> Path:
    """Score ``row`` on the dataset of ``spec``, unless that is done, and return the result's path.

    The model of ``spec`` is not used. New content under an old name replaces that row.
    """
    spec = replace(spec, model=str(find_recipe(spec.dataset or "")[0]), also_test=[])
    # Options for the trained rows' networks would not fit this one.
    options = {key: x for key, x in spec.options.items() if not key.startswith("model")}
    spec = replace(spec, options=options)
    plan, split = Plan(spec), "val" if spec.val_only else "test"
    cfg = None
    if row.source == "checkpoint":
        weights = find_weights(str(row.path))
        if row.config:
            cfg, _ = load_run_config(replace(spec, model=row.config))
        else:
            cfg, _ = load_run_config(spec, weights)
        variant = identity.key_of(file_digest(weights), cfg.model, *own_code_digests(cfg))
    else:
        files = find_predictions(row.path, row.suffix, plan, split)
        variant = identity.key_of(sorted((p.name, file_digest(p)) for p in files.values()))

    protocol, scored = plan.keys["protocol"], plan.splits[split].summary
    run_id = identity.key_of(row.name, protocol, variant, scored)
    place = f"{slug(plan.data)}/{slug(row.name)}-{row.source}"
    path = Path(spec.results, f"{place}-{identity.key_of(row.name, protocol, split)}.json")
    if (read_record(path, "run") or {}).get("id") == run_id:
        return path

    say(f"Scoring {row.name} ({row.source}) on {plan.data}")
    start = time.monotonic()
    if cfg is None:
        scores = score_predictions(files, plan, split)
    else:
        work_dir = Path(spec.work_dir, f"{place}-{run_id}")
        scores = score_checkpoint(plan, cfg, weights, work_dir, [split])
    record = describe_run(plan, start) | dict.fromkeys(_UNKNOWN)
    record.update(id=run_id, name=row.name, source=row.source, options={}, seed=0, amp=False)
    network = None if cfg is None else identity.network_key(cfg)
    record["keys"] = {"protocol": protocol, "variant": variant, "network": network}
    if cfg is not None:
        record.update(parameters=count_parameters(cfg), sha256=file_digest(weights))
    write_record(path, "run", record | scores)
    return path
