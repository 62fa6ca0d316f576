import errno
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError, Job, measure
from fgos.change import compare_visits
from fgos.cli import main

SAME = "no detectable change"


def changes(found):
    return [row["change"] for row in found.changes]


def test_every_crack_has_one_row_and_keeps_its_number(compared, table):
    names = ("image_before", "image_after", "crack", "cracks_before", "cracks_after", "change")
    rows = [
        [row[name].split(".")[0] for name in names] for row in table(compared[0] / "changes.csv")
    ]
    assert rows == [
        ["<i>lost&", "", "1", "1", "", "not seen"],
        ["a", "b", "1", "1", "1", "grown"],
        ["a", "b", "2", "2", "3", SAME],
        ["a", "b", "3", "", "2", "new"],
        ["b", "a", "1", "1", "", "gone"],
        ["", "'=1+1 стена", "1", "", "1", "not seen"],
    ]


def test_pixels_are_the_earlier_photographs_and_either_scale_gives_millimetres(compared, table):
    grown = table(compared[0] / "changes.csv")[1]
    assert float(grown["length_change_px"]) == pytest.approx(60, abs=8)
    assert float(grown["width_before_px"]) == pytest.approx(3, abs=0.7)
    for name in ("length_after", "length_detectable", "width_before", "width_detectable"):
        assert float(grown[f"{name}_mm"]) == pytest.approx(
            0.5 * float(grown[f"{name}_px"]), rel=0.1
        )


def test_unpaired_photographs_are_named(compared, table):
    out, said = compared
    assert "Not paired: <i>lost&" in said
    assert "Not paired: =1+1 стена" in said
    assert "1 new, 1 grown, 0 narrowed, 1 gone, 1 no detectable change, 2 not seen" in said
    alone = [row for row in table(out / "pairs.csv") if not row["agreement_percent"]]
    assert [bool(row["image_before"]) for row in alone] == [True, False]


def test_a_crack_in_several_later_photographs_is_reported_from_the_one_that_shows_it(
    wall, make_visit, tmp_path
):
    before = make_visit({"all": wall().photograph([(1, 200, 3), (2, 180, 3)])})
    rgb, mask = wall().photograph([(1, 250, 3), (2, 180, 3)])
    after = make_visit({"top": (rgb[:150], mask[:150]), "foot": (rgb[150:], mask[150:])})
    found = compare_visits(before, after, tmp_path)
    rows = {(row["crack"], row["image_after"][:3], row["change"]) for row in found.changes}
    assert rows == {(1, "top", "grown"), (2, "foo", SAME)}
    assert "_mm" not in (tmp_path / "changes.csv").read_text()


def test_a_review_counts_and_the_results_are_only_read(wall, make_visit, tmp_path):
    before = make_visit(
        {"a": wall().photograph([(0, 200, 3), (1, 150, 3)]), "b": wall(1).photograph()}
    )
    after = make_visit({"c": wall().photograph([(0, 200, 3), (2, 150, 3)])})
    earlier, later = Job(before), Job(after)
    earlier.edit("a", "reject", crack=2)
    earlier.edit("a", "scale", mm_per_px=0.1)
    earlier.edit("a", "gauge", points=[wall().course()[50].tolist()], width_mm=0.35)
    earlier.edit("b", "status", status="retake")
    later.edit("c", "note", text="Seen.")

    def files():
        return {p: p.read_bytes() for f in (before, after) for p in f.rglob("*") if p.is_file()}

    untouched = files()
    found = compare_visits(before, after, tmp_path)
    same, new = found.changes
    assert changes(found) == [SAME, "new"]
    assert (same["gauge_before_mm"], new["crack"]) == (0.35, 3)
    assert new["length_after_mm"] == pytest.approx(15, rel=0.1)
    assert "retaken" in found.unpaired[0]["note"]
    assert files() == untouched


def test_a_rerun_replaces_its_own_files_but_not_a_persons(wall, make_visit, tmp_path):
    visit = make_visit({"a": wall().photograph()})
    for _ in range(2):
        assert changes(compare_visits(visit, visit, tmp_path)) == [SAME]
    (tmp_path / "changes.csv").write_text("my remarks")
    with pytest.raises(FGOSError, match="would overwrite .*changes.csv"):
        compare_visits(visit, visit, tmp_path)
    assert (tmp_path / "changes.csv").read_text() == "my remarks"


KILLED = """
import os, sys
from fgos.change import compare_visits

replace, left = os.replace, iter(range(int(sys.argv[4]), -1, -1))

def replace_and_die(source, target):
    if not next(left):
        os._exit(9)
    replace(source, target)

os.replace = replace_and_die
compare_visits(*sys.argv[1:4])
"""


def test_a_killed_run_leaves_no_misleading_page_and_reruns(visits, compared, tmp_path):
    out = shutil.copytree(compared[0], tmp_path / "out")
    killed = subprocess.run([sys.executable, "-c", KILLED, *visits[::-1], out, "7"], check=False)
    assert killed.returncode == 9
    assert not (out / "changes.html").exists()
    assert "gone" in changes(compare_visits(*visits, out))
    assert (out / "changes.csv").read_bytes() == (compared[0] / "changes.csv").read_bytes()
    assert not list(out.rglob(".partial*"))


@pytest.mark.parametrize("name", ["1-after.jpg", "pairs.csv", "changes.html"])
def test_a_run_that_filled_the_disk_reruns(wall, make_visit, tmp_path, monkeypatch, name):
    visit, replace = make_visit({"a": wall().photograph()}), os.replace

    def full(source, target):
        if os.path.basename(target) == name:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(FGOSError, match=name):
        patch.setattr(os, "replace", full)
        compare_visits(visit, visit, tmp_path)
    assert changes(compare_visits(visit, visit, tmp_path)) == [SAME]


def test_a_rerun_with_fewer_pairs_removes_only_its_own_pictures(
    wall, make_visit, compared, tmp_path
):
    out = shutil.copytree(compared[0], tmp_path / "out")
    (out / "pairs/2-after.jpg").write_bytes(b"drawn on")
    visit = make_visit({"a": wall().photograph()})
    compare_visits(visit, visit, out)
    assert [path.name for path in (out / "pairs").glob("2-*")] == ["2-after.jpg"]


def test_a_missing_photograph_is_named_and_the_rest_compared(
    wall, make_visit, visits, tmp_path, capsys
):
    before = make_visit({"a": wall(0).photograph(), "b": wall(1).photograph()})
    (before.parent / "photos/a.jpg").unlink()
    arguments = ["change", str(before), str(visits[1]), "--out", str(tmp_path / "out")]
    assert main(arguments) == 1
    said = capsys.readouterr().out
    assert "a.jpg" in said
    assert "1 gone" in said


def test_what_cannot_be_compared_is_refused(visits, tmp_path):
    photographs, out = visits[0].parent / "photos", tmp_path / "out"
    with pytest.raises(FGOSError, match="no folder of results"):
        compare_visits(photographs, visits[1], out)
    measure(visits[0].parent / "masks", tmp_path / "masks")
    with pytest.raises(FGOSError, match="only a mask.*--photos"):
        compare_visits(tmp_path / "masks", visits[1], out)
    assert not out.exists()


def test_the_sealed_cracks_of_a_real_tunnel_are_gone(real_data, make_visit, tmp_path):
    def visit(letter, labelled):
        pictures = {}
        for path in sorted(real_data("repeats/tunnel").glob("*_change.png")):
            mask = np.array(Image.open(path).convert("L")) > 0
            rgb = np.array(Image.open(str(path).replace("change.png", f"{letter}.jpg")))
            pictures[path.stem] = rgb, mask & labelled
        return make_visit(pictures)

    found = compare_visits(visit("A", True), visit("B", False), tmp_path)
    assert [pair["image_before"] == pair["image_after"] for pair in found.pairs] == [True] * 6
    judged = [change for change in changes(found) if change != "not seen"]
    assert judged.count("gone") > 0.8 * len(judged) > 20
    assert not {"new", "grown"} & set(judged)


def test_the_real_beam_is_wider_where_it_slid(real_data, tmp_path):
    for name in ("t0_fixed_02051", "t1_fixed_02099"):
        picture = Image.open(real_data("repeats/beam") / f"{name}.jpg")
        picture.crop((2430, 610, 3030, 1150)).save(tmp_path / f"{name}.png")
        arguments = [str(tmp_path / f"{name}.png"), "--out", str(tmp_path / name[:2])]
        assert main(["predict", *arguments, "--no-second-opinion"]) == 0
    row = compare_visits(tmp_path / "t0", tmp_path / "t1", tmp_path / "out").changes[0]
    assert (row["change"], row["note"][:6]) == ("grown", "Wider.")
    assert (row["width_before_px"], row["width_after_px"]) == pytest.approx((8, 17), rel=0.2)


def test_sound_walls_specks_and_strangers(wall, make_visit, tmp_path):
    rgb, nothing = wall().photograph([])
    specks = nothing.copy()
    specks[0, 0] = specks[299, 200:203] = specks[100, 100] = True
    sound = make_visit({"a": (rgb, nothing)})
    found = compare_visits(sound, sound, tmp_path)
    assert (len(found.pairs), found.changes) == (1, [])
    speckled = changes(compare_visits(sound, make_visit({"a": (rgb, specks)}), tmp_path))
    assert len(speckled) == 3
    assert set(speckled) <= {SAME, "not seen"}
    found = compare_visits(sound, make_visit({"a": wall(1).photograph()}), tmp_path)
    assert (found.pairs, changes(found), len(found.unpaired)) == ([], ["not seen"], 2)
