"""``fgos probe``"""

import argparse
import logging
from pathlib import Path

from fgos.detection.detector import NON_COMMERCIAL
from fgos.detection.shipped import NAMES, find_probe
from fgos.errors import FGOSError
from fgos.io.guard import guard_outputs
from fgos.io.text import command_line
from fgos.job.layout import is_results
from fgos.outputs.job import Job

from ..datasets import CrackFolderDataset
from ..probe.tuning import fine_tune_probe
from .arguments import add_mask_options, dataset_options, positive

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", required=True, type=Path, metavar="DIR", help="a dataset or results folder")
    add("--out", required=True, type=Path, metavar="FILE", help="the .safetensors file to write")
    add(
        "--from-probe",
        metavar="FILE",
        help="start from this probe, open or general (default: open for a results folder that "
        "may be used commercially, or else general, which may not)",
    )
    add("--crops", type=positive, default=400, metavar="N", help="how many to learn from (400)")
    add("--dinov2", type=Path, metavar="DIR", help="read DINOv2 from this folder")
    add_mask_options(parser)


def _usual_probe(data: Path) -> str:
    """A job that is free for commercial use stays so."""
    results = Job(data, read_only=True).results() if is_results(data) else []
    licences = {each.settings.get("licence") for each in results if "weights" in each.settings}
    return "open" if licences and NON_COMMERCIAL not in licences else "general"


def run(args: argparse.Namespace) -> None:
    if args.out.suffix != ".safetensors":
        raise FGOSError(f"{args.out} must end in .safetensors.")
    args.from_probe = args.from_probe or _usual_probe(args.data.expanduser())
    base = Path(args.from_probe).expanduser()
    if args.from_probe in NAMES:
        base = find_probe(args.from_probe)
    dataset = CrackFolderDataset(args.data, "trainval", hold_out="auto", **dataset_options(args))
    for note in dataset.contents.notes:
        log.warning(note.message)
    with guard_outputs({"--out": args.out}, [base]):
        probe, before, after = fine_tune_probe(base, dataset, args.crops, args.dinov2)
        probe.save(args.out)
    print(
        f"Learnt from {len(dataset)} photographs. On other crops of the same ones, it is sure of:"
    )
    print(f"{'':<24}{'before':>8}{'after':>8}")
    for name, *scores in zip(("cracked cells, %", "sound cells, %"), before, after, strict=True):
        print(f"{name:<24}{scores[0]:8.1f}{scores[1]:8.1f}")
    print(f"Expect less of a gain on new photographs. Its licence: {probe.licence}.")
    print(f"Use it with: fgos predict PHOTOS --out DIR --second-opinion {command_line(args.out)}")
