"""``fgos review``: correct a folder of results, in the browser."""

import argparse
import logging
import signal
from contextlib import nullcontext, suppress

from ..errors import FGOSError
from ..io.files import as_path, printable
from ..io.screen import Screen
from ..outputs.job import Job
from ..review.launch import opened_in_browser
from ..review.server import open_server
from ..site.overlaps import Overlaps


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", type=as_path, metavar="RESULTS", help="a folder written by predict or measure"
    )
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--max-megapixels", type=float, metavar="N", help="refuse larger pictures (default: 500)"
    )


def run(args: argparse.Namespace) -> int:
    job = Job(args.results, max_megapixels=args.max_megapixels)
    if not job.results():
        raise FGOSError(f"{job.out} holds no photographs. Run fgos predict first.")
    # Results of an earlier release have not been matched with each other yet.
    Overlaps(job).find(Screen([], shown=True).track)
    with open_server(job, args.port) as review, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(f"Reviewing {printable(str(job.out))} at {review.address}", flush=True)
        print("Every edit is saved at once. Press Ctrl-C to stop.", flush=True)
        with nullcontext() if args.no_browser else opened_in_browser(review.address):
            review.server.serve_forever()
    for warning in review.bench.refresher.warnings:
        logging.getLogger(__name__).warning(warning)
    results = [result for result in job.results() if not result.error]
    reviewed = sum(result.review != "unreviewed" for result in results)
    print(f"\n{reviewed} of {len(results)} reviewed.")
    return 0
