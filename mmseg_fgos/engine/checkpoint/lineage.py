"""What a run's checkpoints say about where they come from, and how to predict with them."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmengine.config import Config

from fgos.detection.shipped import is_shipped

from ...evaluation.threshold import SourceCurve
from ..config.nests import steps_of
from .description import describe, inherited_keys, with_inherited
from .files import stored_description
from .photographs import Seen, stored_marks


@dataclass
class Lineage:
    """The description keys that a run inherits, and the photographs that its weights have seen."""

    inherited: dict[str, Any] = field(default_factory=dict)
    seen: Seen = field(default_factory=lambda: stored_marks({}))

    @classmethod
    def of(cls, checkpoint: dict, source: object, cfg: Config, *, resumed: bool) -> "Lineage":
        """Of a run of ``cfg`` that starts from ``checkpoint``, or resumes it."""
        meta, base = checkpoint.get("meta", {}), stored_description(checkpoint, source) or {}
        if resumed:
            return cls(json.loads(meta.get("inherited", "{}")), stored_marks(meta))
        inherited = inherited_keys(base, describe(cfg))
        inherited["threshold"] = inherited.get("threshold") or 0.5
        if is_shipped(path := Path(str(source))):
            inherited["second_opinion"] = path.stem
        crops = [s for s in steps_of(cfg.get("train_dataloader"), "CrackAugment") if s.get("crop")]
        if crops and not describe(cfg)["input_size"] and base.get("input_size", True):
            inherited.setdefault("tile", crops[0].get("size", (256, 256)))
        return cls(inherited, stored_marks(meta))

    def meta(self, cfg: Config, curve: SourceCurve | None, *, chooses: bool) -> dict[str, Any]:
        """The entries for a checkpoint that validated as ``curve``, if at all.

        A threshold in the config stands. A fine-tune keeps its base's unless that is clearly
        worse, and any other run takes the validated one if its recipe ``chooses``.
        """
        own = describe(cfg)
        description = with_inherited(own, self.inherited)
        if curve:
            description["validated_threshold"] = curve.threshold
        if curve and "threshold" not in own:
            if "threshold" in self.inherited:
                description["threshold"] = curve.instead_of(self.inherited["threshold"])
            elif chooses:
                description["threshold"] = curve.threshold
        return dict(
            description=json.dumps(description),
            inherited=json.dumps(self.inherited),
            photographs=self.seen,
        )
