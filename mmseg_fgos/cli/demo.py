"""``fgos demo``: the whole route, from generated cracks to a report, with nothing to download."""

import argparse
from pathlib import Path

from fgos.io.guard import claim_folder
from fgos.pipeline import predict

from ..datasets.synthetic import write_dataset
from ..engine.config.loading import load_config
from ..engine.config.schedule import set_epochs
from ..engine.running.work_folder import make_folder
from ..engine.testing.results import result_path
from ..engine.testing.scoring import test
from ..engine.training.run import train

PAIRS = {"train": 240, "val": 12, "test": 24}
SIZE = (256, 256)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("work_dirs", "demo"),
        metavar="DIR",
        help="a new folder, or that of an earlier demo (default: work_dirs/demo)",
    )
    parser.add_argument("--epochs", type=int, metavar="N", help="train for more or less time")


def run(args: argparse.Namespace) -> int:
    out = make_folder(args.out)
    # It writes data/ and train/, which in a project's folder may well hold someone's work.
    claim_folder("--out", out)
    data = out / "data"
    cfg = load_config("fgos_demo", data_root=data)
    if args.epochs is not None:
        set_epochs(cfg, args.epochs)

    print(f"1/4 Generating {sum(PAIRS.values())} pictures of cracked surfaces", flush=True)
    write_dataset(data, PAIRS["train"], PAIRS["val"], PAIRS["test"], SIZE)
    print("2/4 Training FGOS-U from scratch", flush=True)
    best = train(cfg, out / "train")
    print("3/4 Testing on generated pictures that it has not seen", flush=True)
    result = test(cfg, best, out / "test", show_dir=out / "pictures")
    for name, value in result["metrics"].items():
        print(f"{name:<12}{value:8.2f}")
    print("4/4 Measuring the cracks in the test pictures", flush=True)
    inspection = predict(data / "test_img", out / "inspection", weights=best, progress=True)

    print(f"Scores:   {result_path(out / 'test', result)}")
    print(f"Pictures: {out / 'pictures'} (green found, red false, blue missed)")
    print(f"Report:   {inspection.report}")
    return 1 if inspection.failed else 0
