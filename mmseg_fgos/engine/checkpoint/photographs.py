"""Which photographs a dataset holds, and which of them a checkpoint has already seen."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset

from fgos.data.layouts import Pair
from fgos.io.files import file_digest

Seen = dict[str, list[str]]  # the marks of the photographs in "train" and in "val"


def parts_of(dataset: Any) -> Iterator[Any]:
    """The datasets inside MMEngine's wrappers, or else the dataset itself."""
    inner = getattr(dataset, "datasets", None) or [getattr(dataset, "dataset", None)]
    for part in inner:
        yield from [dataset] if part is None else parts_of(part)


def pairs_of(dataset: Any) -> list[Pair]:
    """The photographs and masks of any dataset that lists its files."""
    pairs: list[Pair] = []
    for part in parts_of(dataset):
        if hasattr(part, "pairs"):
            pairs += part.pairs
        elif isinstance(part, BaseDataset):
            for info in map(part.get_data_info, range(len(part))):
                image, mask = (Path(info.get(key) or "") for key in ("img_path", "seg_map_path"))
                pairs += [Pair(image, mask, image.stem)] if image.is_file() else []
    return pairs


def mark(photograph: Path) -> str:
    """Identifies a photograph by its content, whatever it is renamed to, and reveals no name."""
    return file_digest(photograph)[:12]


def stored_marks(meta: Mapping[str, Any]) -> Seen:
    """What a checkpoint's ``meta`` records, which is nothing if an earlier release wrote it."""
    seen = meta.get("photographs")
    seen = seen if isinstance(seen, dict) else {}
    return {
        split: [each for each in seen[split] if isinstance(each, str)]
        if isinstance(seen.get(split), list)
        else []
        for split in ("train", "val")
    }


def find_seen(pairs: Sequence[Pair], seen: Seen, split: str) -> tuple[list[str], str]:
    """Return the names of the pairs that were trained on, and a warning or an empty string."""
    marks = [mark(pair.image) for pair in pairs] if any(seen.values()) else []
    trained_on, validated_on = set(seen["train"]), set(seen["val"]) - set(seen["train"])
    trained, validated = (
        [pair.image.name for pair, own in zip(pairs, marks, strict=False) if own in known]
        for known in (trained_on, validated_on)
    )
    findings = [
        f"{len(names)} of the {len(pairs)} scored photographs, such as {names[0]}, were in "
        f"this checkpoint's {use} split"
        for names, use, counts in (
            (trained, "training", split != "train"),
            (validated, "validation", split in ("test", "all")),
        )
        if names and counts
    ]
    advice = ", so the scores flatter it. Score photographs that it has never seen."
    return trained, "; ".join(findings) + advice if findings else ""
