"""Train a shipped model's probe, on the sets that the model itself may learn from."""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import track

from fgos.detection.dinov2 import Dinov2
from fgos.detection.dinov2_file import find_dinov2
from fgos.detection.probe import Probe
from mmseg_fgos.datasets.surface_mix import SurfaceMixer, read_scenes
from mmseg_fgos.engine.config.loading import load_config
from mmseg_fgos.probe.examples import SIDE_PX, Examples, encode
from mmseg_fgos.probe.fitting import fit

CHUNK = 250  # crops to a file of the cache
EPOCHS, RATE = 10, 2e-3
CROPS = {"general": 5000, "open": 2500}
#: The probe's cut and keep, which a probe that is fine-tuned from it judges by.
RULES = {"general": (0.05, 0.6), "open": (0.02, 0.5)}
# The probe has to know what else walls carry, and need not learn the pavement sets' outlines.
SHARES = {
    "general": {
        "DeepCrack": 0.08, "CrackMap": 0.02, "Crack500-whole-256": 0.02, "ConfinedMasonry": 0.06,
        "Ceramic": 0.04, "UAV75": 0.04, "Masonry": 0.09, "CrackSight": 0.1, "Motorway": 0.06,
        "RoboflowCracks": 0.15, "no-cracks/brickwork": 0.08, "no-cracks/grooved-brick": 0.03,
        "no-cracks/facades": 0.06, "no-cracks/textures": 0.04,
    },
    "open": {"no-cracks/brickwork": 0.22, "no-cracks/textures": 0.25},
}  # fmt: skip


def cached_examples(name: str, data_root: str | None, cache: Path) -> Examples:
    files = [cache / f"{name}-{chunk}.npz" for chunk in range(CROPS[name] // CHUNK)]
    if missing := [(chunk, file) for chunk, file in enumerate(files) if not file.exists()]:
        scenes = read_scenes(SHARES[name], data_root, commercial=name == "open")
        mixer, network = SurfaceMixer(scenes, SHARES[name], SIDE_PX), Dinov2(find_dinov2())
        cache.mkdir(parents=True, exist_ok=True)
        for chunk, file in track(missing, "Encoding"):
            np.savez(file, *encode(mixer, network, np.random.default_rng(chunk).spawn(CHUNK)))
    chunks = [list(np.load(file).values()) for file in files]
    return Examples(*map(np.concatenate, zip(*chunks, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=list(CROPS))
    parser.add_argument("--data-root", help="holds the sets (default: $FGOS_DATA, or data/)")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/probes"))
    args = parser.parse_args()
    licence = load_config(f"fgos_u_{args.name}").description.licence
    examples = cached_examples(args.name, args.data_root, args.work_dir)
    out = args.work_dir / f"{args.name}.probe.safetensors"
    fit(Probe([], *RULES[args.name], licence), examples, EPOCHS, RATE).save(out)
    print(out)
