"""The same as ``fgos train``; see docs/training.md."""

import sys

from fgos.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
