import cv2
import numpy as np
import pytest

from fgos.alignment import pairing
from fgos.alignment.alignment import align
from fgos.alignment.features import describe
from fgos.alignment.warp import lattice


def features(photograph):
    rgb, mask = photograph
    return describe(rgb, np.argwhere(mask)[::20, ::-1])


def test_a_curved_wall_is_aligned_where_a_homography_fails(wall):
    warp = align(features(wall().photograph(bulge=8)), features(wall().photograph())).warp
    points = lattice((300, 400), 12)[1:-1, 1:-1].reshape(-1, 2)
    x, y = points.T
    truth = points + np.outer(8 * np.sin(x / 400 * 5) * np.cos(y / 300 * 3), (1, 0.5))
    flat = cv2.perspectiveTransform(points[None], cv2.findHomography(points, truth)[0])[0]
    assert np.linalg.norm(flat - truth, axis=1).max() > 3
    assert np.linalg.norm(warp.forward(points) - truth, axis=1).max() < 1
    assert np.abs(warp.backward(truth) - points).max() < 1


def test_the_same_card_on_two_walls_does_not_pair_them(wall, aside):
    def card_at(x):
        def paint(grey, mask):
            print_ = np.random.default_rng(9).choice([20, 240], (18, 22))
            grey[190:280, x : x + 110] = np.kron(print_, np.ones((5, 5)))

        return paint

    before = features(wall(0).photograph(paint=card_at(30)))
    assert align(before, features(wall(1).photograph(paint=card_at(40)))) is None
    moved = align(before, features(wall(0).photograph(paint=card_at(70), blur=1.5)))
    assert moved.warp.forward(np.array([[300.0, 80]]))[0] == pytest.approx((300, 80), abs=1)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (200, 200)])
def test_a_blank_or_tiny_picture_has_no_partner(shape):
    blank = describe(np.full((*shape, 3), 128, np.uint8), np.zeros((0, 2)))
    assert pairing.pair_photographs([blank], [blank]) == []


def test_each_photograph_is_aligned_once_and_a_stranger_with_a_few(wall, aside, monkeypatch):
    def small(seed, **day):
        rgb, mask = wall(seed).photograph([], **day)
        return features((rgb[:150, :200], mask[:150, :200]))

    order = np.random.default_rng(0).permutation(12).tolist()
    before = [small(seed) for seed in range(13)]
    after = [small(seed, moved=aside) for seed in order]
    tried = []
    monkeypatch.setattr(pairing, "align", lambda *pair: tried.append(pair) or align(*pair))
    pairs = pairing.pair_photographs(before, after)
    assert [(pair.before, order[pair.after]) for pair in pairs] == [(n, n) for n in range(12)]
    assert len(tried) <= 12 + 2 * pairing.CANDIDATES


def test_a_photograph_gets_a_second_partner_only_for_what_the_first_lacks(wall):
    rgb, mask = wall().photograph(noise=3)
    left, right = ((rgb[:, part], mask[:, part]) for part in (slice(230), slice(170, None)))
    whole = features(wall().photograph())
    halves = pairing.pair_photographs([whole], [features(left), features(right)])
    assert [(pair.before, pair.after) for pair in halves] == [(0, 0), (0, 1)]
    both = [features(left), features(right)]
    assert [(p.before, p.after) for p in pairing.pair_photographs(both, both)] == [(0, 0), (1, 1)]
