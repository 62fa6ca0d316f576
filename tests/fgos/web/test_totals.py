import numpy as np
import pytest
from PIL import Image

from fgos import Job, measure
from fgos.site.schedule import read_schedule
from fgos.web.totals import schedule_content


@pytest.mark.parametrize(("gauged_row", "text"), [(21, "at least 0.2"), (67, "0.2")])
def test_with_no_scale_a_gauged_hairline_is_not_called_the_widest(tmp_path, gauged_row, text):
    mask = np.zeros((100, 200), bool)
    mask[20:22, 10:190] = mask[60:74, 10:190] = True
    Image.fromarray(mask).save(tmp_path / "a.png")
    measure(tmp_path / "a.png", tmp_path / "out")
    job = Job(tmp_path / "out")
    job.edit("a", "gauge", points=[[100, gauged_row]], width_mm=0.2)
    photograph = schedule_content(job, read_schedule(job))["photographs"]["a"]
    assert photograph["text"]["width_p95_mm"] == text
