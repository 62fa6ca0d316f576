"""The same as ``fgos test``; see docs/training.md."""

import sys

from fgos.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
