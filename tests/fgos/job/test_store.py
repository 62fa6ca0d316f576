"""Second runs into one folder."""

import json

import pytest

from fgos import FGOSError
from fgos.job.folder import take_folder
from fgos.outputs import tables
from fgos.pipeline import measure, predict

pytestmark = pytest.mark.usefixtures("network")


@pytest.fixture
def areas(out, table):
    return lambda: {row["image"]: row["area_px"] for row in table(out / "summary.csv")}


def test_only_what_is_missing_or_changed_is_done(tmp_path, out, network, photograph, areas):
    for length, name in enumerate("abc", start=100):
        photograph(tmp_path / f"in/{name}.png", length)
    predict(tmp_path / "in", out)
    before = (out / "cracks.csv").read_bytes()
    network.clear()
    (out / "cracks.csv").unlink()
    assert predict(tmp_path / "in", out).reused == 3
    assert not network and (out / "cracks.csv").read_bytes() == before

    (out / "masks/a.png").unlink()
    photograph(tmp_path / "in/b.png", length=50)
    photograph(tmp_path / "in/d.png", 70)
    assert predict(tmp_path / "in", out).reused == 2
    assert areas() == {"a.png": "600", "b.png": "300", "c.png": "612", "d.png": "420"}
    assert sorted(path.stem for path in (out / "masks").glob("*.png")) == list("abcd")


def test_other_settings_redo_it(tmp_path, out, photograph, make_weights):
    path, options = photograph(tmp_path / "a.png"), {}
    predict(path, out)
    for change in dict(threshold=0.4, scale=0.5, min_area=5, weights=make_weights()).items():
        options.update([change])
        assert [predict(path, out, **options).reused for _ in range(2)] == [0, 1], change


def test_another_pixel_size_needs_no_network(tmp_path, out, photograph, table):
    path = photograph(tmp_path / "a.png")
    predict(path, out, mm_per_px=1)
    assert predict(path, out, mm_per_px=2).reused == 1
    assert float(table(out / "cracks.csv")[0]["area_mm2"]) == 2400


def test_a_later_namesake_gets_names_of_its_own(tmp_path, out, photograph, areas, table):
    predict(photograph(tmp_path / "monday/a.png", 10).parent, out)
    first = (out / "masks/a.png").read_bytes()
    photograph(tmp_path / "friday/a-2.png", 30)
    predict(photograph(tmp_path / "friday/a.png", 20).parent, out)
    assert predict([tmp_path / "friday", tmp_path / "monday"], out).reused == 3
    assert areas() == {"a.png": "60", "friday/a.png": "120", "a-2.png": "180"}
    masks = [row["mask"] for row in table(out / "summary.csv")]
    assert masks == ["masks/a-2.png", "masks/a.png", "masks/a-3.png"]
    assert (out / "masks/a.png").read_bytes() == first


def test_moved_photographs_are_recognised(tmp_path, out, photograph, areas):
    predict(photograph(tmp_path / "in/a.png").parent, out)
    moved = (tmp_path / "in").rename(tmp_path / "archive")
    assert predict(moved, out).reused == 1
    predict(photograph(tmp_path / "in/a.png", 50).parent, out)
    assert areas() == {"a.png": "600", "in/a.png": "300"}


@pytest.mark.parametrize("inside", [".", "results"])
def test_results_are_never_inputs(tmp_path, photograph, inside):
    photograph(tmp_path / "a.png")
    for out in (tmp_path / inside, tmp_path / inside, tmp_path / "elsewhere"):
        assert [result.image for result in predict(tmp_path, out).results] == ["a.png"]
    with pytest.raises(FGOSError, match="another --out"):
        measure(out / "masks", out)


def test_files_of_others_are_never_overwritten(tmp_path, out, photograph):
    theirs = photograph(tmp_path / "set/masks/a.png", 50)
    before = theirs.read_bytes()
    with pytest.raises(FGOSError, match="could be overwritten"):
        predict(photograph(tmp_path / "a.png"), tmp_path / "set")
    predict(photograph(tmp_path / "b.png", 70), out)
    theirs = theirs.rename(out / "masks/a.png")
    assert predict(tmp_path / "a.png", out).results[0].name == "a-2"
    assert theirs.read_bytes() == before


def test_failures_on_a_second_run(tmp_path, out, photograph, areas, table):
    lost, spoilt, bad = (
        photograph(tmp_path / f"{name}.png", 100 - n) for n, name in enumerate("abc")
    )
    bad.write_text("not a picture")
    predict([lost, spoilt, bad], out)
    lost.unlink()
    bad.unlink()
    spoilt.write_text("not a picture")
    assert len(predict([lost, spoilt], out).failed) == 2
    assert areas() == {"a.png": "600", "b.png": ""}
    assert "earlier version" in table(out / "summary.csv")[1]["message"]


def test_an_interrupted_run_is_completed_by_the_next(tmp_path, out, photograph, areas):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    paths = [photograph(tmp_path / "a.png"), photograph(tmp_path / "b.png", 50)]
    predict(paths, out)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tables, "write_centrelines", interrupt)  # after the new mask is written
        predict(paths, out, threshold=0.99)
    assert areas()["a.png"] == "0"
    assert predict(paths, out, threshold=0.99).reused >= 1
    assert json.loads((out / "centrelines/a.json").read_text())["cracks"] == []
    assert predict(paths, out, threshold="auto").reused == 0
    assert areas() == {"a.png": "600", "b.png": "300"}


def test_one_run_at_a_time(tmp_path, out, photograph):
    with take_folder(out), pytest.raises(FGOSError, match="Another run"):
        predict(photograph(tmp_path / "a.png"), out)


def test_a_newer_format_is_refused(tmp_path, out, photograph):
    predict(photograph(tmp_path / "a.png"), out)
    (out / "fgos-results.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(FGOSError, match="Upgrade"):
        predict(tmp_path / "a.png", out)


def test_a_renamed_folder_gives_up_its_name_and_its_row_of_scales(tmp_path, out, photograph, areas):
    photographs, scales = tmp_path / "in", tmp_path / "scales.csv"
    photograph(photographs / "north/a.png")
    predict(photographs, out)
    (photographs / "north").rename(photographs / "south")
    assert predict(photographs, out).reused == 1
    photograph(photographs / "north/a.png", 50)
    scales.write_text("image,mm_per_px\nnorth/a.png,1\nsouth/a.png,2\n")
    results = predict(photographs, out, mm_per_px=scales).results
    assert areas() == {"north/a.png": "300", "south/a.png": "600"}
    assert {result.source.parent.name: result.mm_per_px for result in results} == dict(
        north=1, south=2
    )
