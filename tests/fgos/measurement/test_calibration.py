from pathlib import Path

import pytest

from fgos import FGOSError
from fgos.job.results import Result
from fgos.measurement.calibration import Calibration
from fgos.pipeline import predict

IMAGES = ("pier é.jpg", "north/a.jpg", "south/a.jpg")


def scales(tmp_path, text, encoding="utf-8"):
    (tmp_path / "scales.csv").write_bytes(text.encode(encoding))
    results = [
        Result(name="", image=image, source=Path("/site", image), out=tmp_path) for image in IMAGES
    ]
    return Calibration(tmp_path / "scales.csv").match(results)[0]


@pytest.mark.parametrize(
    "text",
    [
        "image,mm_per_px\npier é.jpg,0.25\nnorth/a.jpg,2\n\n\n",
        "\ufeffImage;MM per px\r\npier e\u0301.JPG;0,25\r\n;\r\nnorth\\a.jpg;2\r\n",
        "Survey\n\nmm_per_px\tnote\timage\n0.25 mm\t\tpier\xa0é\n2\tx\t/site/north/a.jpg",
        "image,mm_per_px\npier é.jpg,０．２５\nnorth/a.jpg,２\n",
        'image, mm_per_px\n"pier é.jpg", "0,25"\n./north/a.jpg , 2.0\nsouth/a.jpg\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert scales(tmp_path, text) == [0.25, 2, None]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,1", "line 2: a.jpg could be north/a.jpg or south/a.jpg"),
        ("north/a.jpg,1\nnorth/a,2", "line 3: .* another scale"),
        ("north/a.jpg,1,5", "line 2: there are more cells"),
        ('north/a.jpg,"1,250"', "decimals or thousands"),
        ("north/a.jpg,0", "line 2: '0'"),
        ("north/a.jpg,2 cm", "line 2: '2 cm'"),
        ("north/a.jpg,1e200", "line 2: '1e200' is no size"),
        ("b.jpg,1", "none of the pictures"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, rows, cause):
    with pytest.raises(FGOSError, match=cause):
        scales(tmp_path, f"image,mm_per_px\n{rows}\n")


@pytest.mark.parametrize("row", ["north/a.jpg,1,25", "north/a.jpg,0,25 mm,", "north/a.jpg, 1,5e-1"])
def test_a_decimal_comma_is_not_taken_for_the_next_column(tmp_path, row):
    with pytest.raises(FGOSError, match="line 2: the comma in"):
        scales(tmp_path, f"image,mm_per_px,note\n{row}\n")
    clear = "image,mm_per_px,floor\npier é.jpg,1 mm,25\nnorth/a.jpg,1.0,25\n"
    assert scales(tmp_path, clear) == [1, 1, None]


@pytest.mark.parametrize("given", [1e200, "1e-200", "nan", -1, "1_0", "~x", "a\0", "9" * 5000])
def test_an_absurd_scale_is_refused(given):
    with pytest.raises(FGOSError, match="--mm-per-px: .* is no size of a pixel"):
        Calibration(given)


def test_a_home_folder_that_cannot_be_looked_up_is_refused():
    with pytest.raises(FGOSError, match="--mm-per-px"):
        Calibration("~\0")


def test_an_open_quote_does_not_swallow_the_rows_below(tmp_path):
    with pytest.raises(FGOSError, match="line 2: a quote"):
        scales(tmp_path, 'image,mm_per_px,note\nnorth/a.jpg,0.5,"wet\nsouth/a.jpg,0.2,\n')


def test_other_columns_are_refused(tmp_path):
    with pytest.raises(FGOSError, match="columns image and mm_per_px"):
        scales(tmp_path, "image,px_per_mm\nnorth/a.jpg,4")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_every_csv_that_excel_saves(tmp_path, encoding, ending):
    text = f"image;mm_per_px{ending}pier é.jpg;0,21{ending}"
    assert scales(tmp_path, text, encoding) == [0.21, None, None]


def test_another_code_page_is_named_as_the_cause(tmp_path):
    with pytest.raises(FGOSError, match="CSV UTF-8"):
        scales(tmp_path, "image,mm_per_px\npier é.jpg,4", "mac_roman")


def test_a_photograph_without_a_row_stays_in_pixels(tmp_path, network, photograph, table):
    paths = [photograph(tmp_path / "=a.png"), photograph(tmp_path / "b.png", 50)]
    (tmp_path / "scales.csv").write_text("image,mm_per_px\n'=a.png,0.1\ntypo.png,3\n")
    inspection = predict(paths, tmp_path / "out", mm_per_px=tmp_path / "scales.csv")
    scaled, plain = (row["width_median_mm"] for row in table(tmp_path / "out/cracks.csv"))
    assert (float(scaled), plain) == (pytest.approx(0.6, abs=0.02), "")
    unused, unscaled = inspection.warnings
    assert "typo.png" in unused and unscaled.startswith("b.png")
