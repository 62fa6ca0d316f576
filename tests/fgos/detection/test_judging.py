import numpy as np

from fgos.detection.judging import Limits, Scores, judge
from fgos.io.sources import Photograph


def judged(logits):
    """The verdict on an (H, W) array of logits, which is NaN outside the mask."""
    mask = ~np.isnan(logits)
    source = Photograph.from_array(np.where(mask, 20, 220).astype(np.uint8))
    return judge(mask, Scores(*np.nonzero(mask), logits[mask]), source, Limits(-1, 1, 0.05), 20)


def blank():
    return np.full((600, 800), np.nan)


def test_a_joint_is_cut_off_the_crack_that_runs_into_it():
    logits = blank()
    logits[40:44, :300], logits[40:44, 100:120], logits[40:44, 300:] = 0, 5, -4
    logits[300:304, :400] = 1  # never ruled out, and never sure
    cracks = judged(logits).cracks
    assert cracks[40:44, :300].all() and cracks.sum() == 4 * 300


def test_a_sure_piece_vouches_for_those_in_line_with_it():
    logits = blank()
    logits[40:44, :300], logits[40:44, 308:340] = 3, 0
    logits[300:304, :300] = logits[300:304, 308:340] = 0
    cracks, bridges = judged(logits)
    assert cracks[40:44, 308:340].all() and not cracks[300:].any()
    assert len(bridges) == 1 and cracks[bridges[0, :, 1], bridges[0, :, 0]].all()


def test_a_short_lone_mark_is_doubtful_unless_it_is_wide():
    logits = blank()
    logits[40:43, 100:130] = logits[300:311, 100:147] = 5
    cracks = judged(logits).cracks
    assert not cracks[:100].any() and cracks[300:311, 100:147].all()
