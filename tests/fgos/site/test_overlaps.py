import pytest

from fgos.site import overlaps
from fgos.site.surfaces import read_surfaces, surfaces_around


def names(surfaces):
    return sorted(sorted(view.result.name for view in surface.views) for surface in surfaces)


@pytest.fixture
def walls(inspect, wall):
    """Views of eight walls: too many for every pair to be tried."""
    return inspect({f"wall{seed}": wall(seed).view(60, 150, 800) for seed in range(8)})


def test_later_photographs_find_earlier_ones_and_each_other(walls, inspect, wall):
    later = {"a": wall(3).view(300, 120, 760), "b": wall(9).view(60, 150, 800)}
    job = inspect(later | {"z": wall(9).view(300, 120, 760)})
    joined = [surface for surface in names(read_surfaces(job)) if len(surface) > 1]
    assert joined == [["a", "wall3"], ["b", "z"]]


def test_a_photograph_that_has_left_the_job_is_no_candidate(walls, inspect, wall):
    job = inspect({"wall3": wall(5).view(300, 120, 760), "a": wall(3).view(300, 120, 760)})
    joined = [surface for surface in names(read_surfaces(job)) if len(surface) > 1]
    assert joined == [["wall3", "wall5"]]


def test_the_surface_of_one_photograph_is_read_without_the_others(walls, inspect, wall):
    job = inspect({"a": wall(3).view(300, 120, 760), "z": wall(3).view(800, 120, 760)})
    assert overlaps.linked_with(job, job["z"].id) == {job[n].id for n in ("a", "wall3", "z")}
    assert names(surfaces_around(job, job["z"])) == [["a", "wall3", "z"]]
    assert surfaces_around(job, job["wall0"]) == []
