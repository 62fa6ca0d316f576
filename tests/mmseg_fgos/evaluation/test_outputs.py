import numpy as np
import pytest

from fgos import FGOSError
from fgos.io.guard import is_ours
from mmseg_fgos.evaluation.outputs import save_map


def test_a_damaged_class_map_is_not_taken_for_ours(tmp_path, break_png):
    path, values = tmp_path / "maps" / "a.png", np.eye(8)
    save_map(path, values, "classes", {})
    assert is_ours(path) and list(path.parent.iterdir()) == [path]
    path.write_bytes(damaged := break_png(path.read_bytes()))
    with pytest.raises(FGOSError, match="a.png"):
        save_map(path, values, "classes", {})
    assert path.read_bytes() == damaged
