import pytest

from fgos import FGOSError
from fgos.change import compare_visits
from fgos.cli import main

MORNING, NOON = "2026:05:04 09:00:00", "2026:05:04 12:00:00"


@pytest.fixture(scope="module")
def pictures(wall):
    return wall().photograph(), wall().photograph([(0, 200, 3), (2, 150, 3)])


def test_visits_in_the_wrong_order_are_refused_unless_one_insists(
    pictures, make_visit, tmp_path, capsys
):
    early = make_visit({"a": pictures[0]}, taken={"a": MORNING})
    late = make_visit({"b": pictures[1]}, taken={"b": NOON})
    arguments = ["change", str(late), str(early), "--out", str(tmp_path / "out")]
    assert main(arguments) != 0
    said = capsys.readouterr().err
    assert all(words in said for words in ("b.png", "12:00:00", "a.png", "--ignore-dates"))
    assert not (tmp_path / "out").exists()
    assert main([*arguments, "--ignore-dates"]) == 0
    assert "1 gone" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("before", "after"),
    [(MORNING, NOON), (NOON, NOON), (NOON, None), (f"{NOON}+09:00", f"{MORNING}+00:00")],
)
def test_dates_that_do_not_show_a_wrong_order_pass(pictures, make_visit, tmp_path, before, after):
    early = make_visit({"a": pictures[0]}, taken={"a": before})
    late = make_visit({"a": pictures[1]}, taken=after and {"a": after})
    assert compare_visits(early, late, tmp_path).changes[-1]["change"] == "new"


def test_one_pair_in_the_wrong_order_is_named(pictures, wall, make_visit, tmp_path):
    other = wall(1).photograph(), wall(1).photograph(noise=3)
    first = make_visit({"a": pictures[0], "b": other[1]}, taken={"a": MORNING, "b": NOON})
    second = make_visit({"a": pictures[1], "b": other[0]}, taken={"a": NOON, "b": MORNING})
    with pytest.raises(FGOSError, match=r"^b\.png .* 1 of 2 pairs"):
        compare_visits(first, second, tmp_path / "out")
    assert not (tmp_path / "out").exists()
