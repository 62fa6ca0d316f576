"""``--device``, as every command that runs a network takes it."""

import argparse


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        metavar="NAME",
        help="cpu, cuda, cuda:N or mps (default: the CPU for ONNX and shipped weights; "
        "otherwise a CUDA GPU if torch can use one)",
    )
