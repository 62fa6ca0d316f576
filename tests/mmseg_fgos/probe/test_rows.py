import numpy as np
import pytest

from mmseg_fgos.probe.rows import count_rows, score_rows


def test_bridged_pieces_are_one_row_and_a_row_off_the_label_is_false():
    label, mask = np.zeros((2, 100, 300), bool)
    label[20, :200] = mask[25, :50] = mask[25, 60:88] = mask[80, :100] = True
    counts = count_rows(mask, np.array([[[49, 25], [60, 25]]]), label)
    scores = score_rows([counts])
    assert (scores["rows"], scores["false_rows"]) == (2, 1)
    assert scores["recall_12px"] == pytest.approx(49, abs=1)
    assert scores["clIoU_12px"] == pytest.approx(98 / 3, abs=1)
    none = np.zeros((0, 2, 2), int)
    assert count_rows(mask, none, label).rows == 3
    assert count_rows(mask, none, label & False)[:2] == (3, 3)
    assert count_rows(mask & False, none, label) == (0, 0, 0, 200, 0)
