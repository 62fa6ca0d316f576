"""Random histories of a job, with every slip in them, against a plain model of what must hold.

FGOS_HISTORIES=1000 makes a long search of it, and FGOS_HISTORY_SEED another one.
"""

import itertools
import os
import shutil
import sqlite3
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from PIL import Image, PngImagePlugin

from fgos import FGOSError, Job, predict, write_report

HISTORIES = int(os.environ.get("FGOS_HISTORIES", 8))
SEED = int(os.environ.get("FGOS_HISTORY_SEED", 0))

pictures = st.integers(0, 3)
paths = st.sampled_from([f"{f}/{n}.png" for f in ("card", "disk", "disk/pier") for n in "ab"])
choices = st.integers(0, 99)
# At which of its writes a command is killed, if at any
kills = st.one_of(st.none(), st.none(), st.integers(0, 6), st.integers(0, 60))
EDITS = (
    ("reject", {"points": [[30, 41]]}),
    ("cut", {"points": [[40, 4], [40, 30]]}),
    ("trace", {"points": [[8, 56], [60, 58]]}),
    ("gauge", {"points": [[20, 13]], "width_mm": 0.3}),
    ("scale", {"mm_per_px": 0.5}),
    ("note", {"text": "damp"}),
)
VERDICTS = ("accepted", "accepted", "free of cracks", "retake", "unreviewed")


class Killed(BaseException):
    pass


@contextmanager
def killed_at(write):
    """From that write on, no rename, deletion or transaction takes place."""
    writes, connect = itertools.count(), sqlite3.connect

    def dying(action):
        def act(*arguments, **options):
            if write is not None and next(writes) >= write:
                raise Killed
            return action(*arguments, **options)

        return act

    class Connection(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement == "COMMIT" and self.total_changes:
                return dying(super().execute)(statement)
            return super().execute(statement, *values)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(os, "replace", dying(os.replace))
        patch.setattr(Path, "unlink", dying(Path.unlink))
        patch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Connection))
        yield


def draw(picture):
    """Each is known by its width. The first line's grey edges are crack only at a low threshold."""
    pixels = np.full((64, 96 + picture), 220, np.uint8)
    pixels[11:17, 9:81] = 140
    pixels[12:16, 10:80] = pixels[40:44, 10 : 50 + 5 * picture] = 20
    return Image.fromarray(pixels)


def picture_of(result):
    return result.width_px and result.width_px - 96


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.out, self.numbers = self.root / "out", itertools.count()
        self.edits = {}  # by picture: the ids of its edits
        self.accepted = {}  # by picture: its mask and its rows
        self.backup = None

    def teardown(self):
        shutil.rmtree(self.root)

    def files(self):
        return sorted((self.root / "photos").rglob("*.png"))

    def place(self, path):
        path = self.root / "photos" / path
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def work(self, choice, change, kill=None):
        """Change one photograph. A change that is killed has happened whole, or not at all."""
        job = Job(self.out)
        usable = [result for result in job.results() if not result.error]
        if not usable:
            return
        name, picture = (result := usable[choice % len(usable)]).name, picture_of(result)
        before = [edit["id"] for edit in result.edits]
        with killed_at(kill), suppress(FGOSError):
            expected = [edit["id"] for edit in change(job, name).edits]
            assert [edit["id"] for edit in Job(self.out)[name].edits] == expected
        result = Job(self.out)[name]
        self.edits[picture] = [edit["id"] for edit in result.edits]
        assert len(set(before) ^ set(self.edits[picture])) <= 1
        self.accepted.pop(picture, None)
        if result.signed_off:
            self.accepted[picture] = (result.review, job.mask(name).tobytes(), boxes(result))

    @initialize()
    def start(self):
        for picture, path in enumerate(("card/a.png", "card/b.png")):
            draw(picture).save(self.place(path))
        predict(self.root / "photos", self.out, mm_per_px=0.2)

    @rule(picture=pictures, path=paths, caption=st.booleans())
    def save_a_picture(self, picture, path, caption):
        tags = PngImagePlugin.PngInfo()
        if caption:
            tags.add_text("Comment", str(next(self.numbers)))
        draw(picture).save(self.place(path), pnginfo=tags)

    @precondition(files)
    @rule(choice=choices, path=paths, how=st.sampled_from(["move", "copy", "swap"]))
    def rename_or_copy(self, choice, path, how):
        source, target = self.files()[choice % len(self.files())], self.place(path)
        content, other = source.read_bytes(), target.exists() and target.read_bytes()
        if how == "swap" and other:
            source.write_bytes(other)
        elif how == "move":
            source.unlink()
        target.write_bytes(content)

    @precondition(files)
    @rule(choice=choices)
    def truncate(self, choice):
        path = self.files()[choice % len(self.files())]
        path.write_bytes(path.read_bytes()[:70])

    @rule(
        folder=st.sampled_from([".", ".", "card", "disk"]),
        threshold=st.sampled_from([None, 0.3, 0.6, 0.99]),
        kill=kills,
    )
    def inspect(self, folder, threshold, kill):
        folder = self.root / "photos" / folder
        if not list(folder.rglob("*.png")):
            return
        with killed_at(kill):
            inspection = predict(folder, self.out, threshold=threshold)
            whole = [path for path in folder.rglob("*.png") if path.stat().st_size > 70]
            given = {Image.open(path).width - 96 for path in whole}
            assert sorted(picture_of(r) for r in inspection.results if not r.error) == sorted(given)
            job = Job(self.out)
            assert given <= {picture_of(result) for result in job.results() if not result.error}
            assert not [warning for warning in inspection.warnings if "by hand" in warning]
            self.check_files(job)

    @rule(choice=choices, edit=st.sampled_from(EDITS), kill=kills)
    def edit(self, choice, edit, kill):
        self.work(choice, lambda job, name: job.edit(name, edit[0], **edit[1]), kill)

    @rule(choice=choices, verdict=st.sampled_from(VERDICTS), kill=kills)
    def give_a_verdict(self, choice, verdict, kill):
        self.work(choice, lambda job, name: job.edit(name, "status", status=verdict), kill)

    @rule(choice=choices, kill=kills)
    def undo(self, choice, kill):
        self.work(choice, lambda job, name: job.undo(name), kill)

    @rule(choice=choices, row=st.integers(24, 34))
    def paint(self, choice, row):
        def change(job, name):
            job.refresh()
            pixels = np.array(Image.open(job[name].path("mask")))
            pixels[row, 50:90] = 255
            Image.fromarray(pixels).save(job[name].path("mask"))
            job.refresh()
            assert np.array_equal(job.mask(name), pixels > 0)
            return job[name]

        self.work(choice, change)

    @rule(kill=kills)
    def refresh(self, kill):
        with killed_at(kill):
            job = Job(self.out)
            assert not [warning for warning in job.refresh() if "by hand" in warning]
            self.check_files(job)

    @rule(kill=kills)
    def report(self, kill):
        with killed_at(kill):
            write_report(self.out, formats=["csv"])

    @rule(name=st.sampled_from(["records", "records/cache.sqlite", "masks", "overlays", "report"]))
    def delete_a_cache(self, name):
        path = self.out / name
        if path.is_file():
            path.write_bytes(path.read_bytes()[:5000])
        else:
            shutil.rmtree(path, ignore_errors=True)

    @rule()
    def back_up(self):
        folder = shutil.copytree(self.out / "edits", self.root / f"backup{next(self.numbers)}")
        self.backup = folder, dict(self.edits), dict(self.accepted)

    @precondition(lambda self: self.backup)
    @rule(elsewhere=st.booleans())
    def put_the_backup_back(self, elsewhere):
        folder, edits, accepted = self.backup
        self.edits, self.accepted = dict(edits), dict(accepted)
        if elsewhere:
            self.out = self.root / f"new/out{next(self.numbers)}"
        shutil.rmtree(self.out / "edits", ignore_errors=True)
        shutil.copytree(folder, self.out / "edits")

    def check_files(self, job):
        for result in job.results():
            if not result.error:
                written = np.asarray(Image.open(result.path("mask"))) > 0
                assert np.array_equal(written, job.mask(result.name))

    @invariant()
    def nothing_is_lost_changed_or_counted_twice(self):
        job = Job(self.out, read_only=True)
        results = [result for result in job.results() if not result.error]
        by_picture = {picture_of(result): result for result in results}
        assert len(by_picture) == len(results)
        assert len({result.name for result in job.results()}) == len(job.results())
        found = {picture: [edit["id"] for edit in r.edits] for picture, r in by_picture.items()}
        assert {p: ids for p, ids in found.items() if ids} == {
            p: ids for p, ids in self.edits.items() if ids
        }
        for picture, state in self.accepted.items():
            result = by_picture[picture]
            assert (result.review, job.mask(result.name).tobytes(), boxes(result)) == state


def boxes(result):
    return [(row["crack"], row["left_px"], row["top_px"], row["area_px"]) for row in result.rows()]


def test_no_history_loses_work(network):
    chosen = settings(
        max_examples=HISTORIES,
        stateful_step_count=30,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(Histories), settings=chosen)
