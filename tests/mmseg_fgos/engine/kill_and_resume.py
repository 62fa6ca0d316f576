"""Run ``fgos train CONFIG --work-dir DIR --resume`` again and again, killing it with SIGKILL.

Each attempt is forked from here, which saves importing torch every time. Prints the attempts'
exit codes and the epoch in last.pth after each.
"""

import itertools
import json
import os
import signal
import sys
from pathlib import Path

from mmengine.runner import EpochBasedTrainLoop, ValLoop

from fgos.cli import main
from mmseg_fgos.engine.checkpoint.files import read_checkpoint


def die_in_call(owner, name, number):
    original, calls = getattr(owner, name), itertools.count(1)

    def call(*args):
        if next(calls) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args)

    setattr(owner, name, call)


def die_while_saving(with_optimiser):
    write_bytes = Path.write_bytes

    def write(path, content):
        if path.suffix == ".pth" and (b"param_groups" in bytes(content)) == with_optimiser:
            write_bytes(path, content[: len(content) // 2])
            os.kill(os.getpid(), signal.SIGKILL)
        write_bytes(path, content)

    Path.write_bytes = write


ATTEMPTS = [
    lambda: die_while_saving(with_optimiser=False),  # the first best.pth
    lambda: die_in_call(EpochBasedTrainLoop, "run_iter", 4),  # within the second epoch
    lambda: die_while_saving(with_optimiser=True),  # its last.pth
    lambda: die_in_call(ValLoop, "run_iter", 3),  # validating the final epoch
    lambda: None,
]

if __name__ == "__main__":
    config, folder = sys.argv[1:]
    last, outcomes = Path(folder, "last.pth"), []
    for arrange_death in ATTEMPTS:
        if (child := os.fork()) == 0:
            arrange_death()
            os._exit(main(["train", config, "--work-dir", folder, "--resume"]))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        outcomes.append([status, read_checkpoint(last)["meta"]["epoch"] if last.exists() else 0])
    print(json.dumps(outcomes))
