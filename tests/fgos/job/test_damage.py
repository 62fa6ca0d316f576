"""Damaged files, of any format, give a message or a usable folder, and never a traceback.

FGOS_FUZZ_ROUNDS=100000 makes a long search of it.
"""

import json
import os
import random
import shutil
from contextlib import suppress

import pytest

from fgos import FGOSError, Job
from fgos.pipeline import predict

ROUNDS = int(os.environ.get("FGOS_FUZZ_ROUNDS", 15))
ODD = (
    *(None, True, 0, -1, 1, 7, 0.5, 10**6, 10**20, 10**400, 1e-320, 1e25, 1e300, float("nan")),
    *("", "x", "\0", "\ud800", "../../x", "reject", "doubtful", "accepted"),
    *([], [[]], [1], ["x"], [[1, 2]], [[1, 2], [3]], [[[1, 2]]], {}, {"x": 1}, [{}]),
)
EDITS = (
    ("cut", {"points": [[70, 22]]}),
    ("restore", {"crack": 2}),
    ("reject", {"crack": 3}),
    ("trace", {"points": [[30, 140], [90, 150]], "width_px": 3}),
    ("outline", {"points": [[0, 0], [200, 0], [200, 159], [0, 159]]}),
    ("exclude", {"points": [[0, 0], [25, 0], [25, 40]]}),
    ("gauge", {"points": [[100, 22]], "width_mm": 0.3}),
    ("scale", {"points": [[0, 0], [200, 9], [190, 99], [0, 110]], "width_mm": 9, "height_mm": 5}),
    ("note", {"text": "x", "crack": 1}),
    ("status", {"status": "retake"}),
)


def spoil(value, rng):
    """Replace, remove or add one value somewhere inside."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.08:
        return rng.choice(ODD)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    for bulky in ("cracks", "edits"):
        key = bulky if isinstance(value, dict) and bulky in value and rng.random() < 0.4 else key
    value = value.copy()
    if rng.random() < 0.08:
        del value[key]
    else:
        value[key] = spoil(value[key], rng)
    return value


def spoil_file(path, rng):
    content = path.read_bytes()
    if rng.random() < 0.15:
        at = rng.randrange(len(content))
        path.write_bytes(content[:at] + rng.randbytes(1) + content[at + rng.choice([1, 9**9]) :])
    else:
        text = json.dumps(spoil(json.loads(content), rng))
        path.write_text(text.replace(', "retired"', ',\n"retired"', rng.randrange(2)))


def use(folder):
    job = Job(folder)
    for result in job.results():
        for layer in ("cracks", "doubtful", "rejected"):
            json.dumps(result.rows(layer), allow_nan=False)
    job.edit("wall", "cut", points=[[92, 5], [92, 60]])
    job.refresh()


@pytest.fixture
def edited(wall, out, network, doubting, paint):
    predict(wall, out, mm_per_px=0.5)
    paint(out / "masks/wall.png", slice(40, 43), slice(100, 200))
    job = Job(out)
    for kind, fields in EDITS:
        job.edit("wall", kind, **fields)
    job.refresh()
    return out


def trials(folder, name, damage, tmp_path):
    """How many times a folder was refused, of all in which this file was damaged."""
    refused = 0
    for seed in range(ROUNDS):
        shutil.rmtree(tmp_path / "trial", ignore_errors=True)
        trial = shutil.copytree(folder, tmp_path / "trial")
        damage(trial / name, random.Random(seed))
        try:
            use(trial)
        except FGOSError:
            refused += 1
    return refused


def spoil_bytes(path, rng):
    content = path.read_bytes()
    at, length = rng.randrange(len(content)), rng.choice([1, 100, 4096])
    rest = rng.choice([b"", rng.randbytes(length) + content[at + length :]])
    path.write_bytes(content[:at] + rest)


@pytest.mark.parametrize("name", ["records", "edits", "records/written"])
def test_damaged_files_of_format_2(reviewed, tmp_path, name):
    for path in reviewed.rglob("*.json"):
        if path.stem in ("plain", "painted", "free", "blurred"):
            path.unlink()
    refused = trials(reviewed, f"{name}/wall.json", spoil_file, tmp_path)
    assert bool(refused) == ("written" not in name)


def test_a_damaged_record_of_format_1(released, tmp_path):
    assert trials(released, "records/wall.json", spoil_file, tmp_path)


def test_a_damaged_database_is_refused(edited, tmp_path):
    assert trials(edited, "edits/job.sqlite", spoil_bytes, tmp_path)


def test_a_damaged_cache_costs_nothing(edited, tmp_path):
    assert not trials(edited, "records/cache.sqlite", spoil_bytes, tmp_path)


def test_odd_requests_leave_a_readable_file(edited):
    job, rng = Job(edited), random.Random(0)
    for _ in range(3 * ROUNDS):
        kind, fields = rng.choice(EDITS)
        if isinstance(fields := spoil(fields, rng), dict):
            with suppress(FGOSError):
                job.edit("wall", kind, **fields)
        if len(Job(edited)["wall"].edits) > len(EDITS) + 1:
            job.undo("wall")
    assert len(job["wall"].edits) == len(EDITS) + 1


def test_a_record_whose_weights_are_no_name_is_missing(released):
    path = released / "records/wall.json"
    path.write_text(path.read_text().replace('"general.safetensors"', "{}"))
    job = Job(released)
    assert (job.refresh(), job["wall"].status) == ([], "missing")


def test_a_crack_without_length_and_unknown_keys_pass(released):
    path = released / "records/wall.json"
    record = json.loads(path.read_text()) | {"colour": "red"}
    record["cracks"][0].update(length_px=0, depth=1)
    path.write_text(json.dumps(record))
    job = Job(released)
    job.edit("wall", "scale", **dict(EDITS)["scale"])
    assert job.refresh() == []
    assert ["length_mm" in row for row in job["wall"].rows()] == [False, True]
