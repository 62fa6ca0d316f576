import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from fgos.io.exif import Capture, read_capture

SYDNEY = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (33.0, 51.0, 36.0),
    GPS.GPSLongitudeRef: "E",
    GPS.GPSLongitude: (151.0, 12.0, 0.0),
}
NOTHING = IFDRational(0, 0)


def saved(path, times=None, gps=None):
    exif = Image.Exif()
    exif[Base.DateTime] = "2030:01:01 00:00:00"
    exif[IFD.Exif], exif[IFD.GPSInfo] = times or {}, gps or {}
    Image.new("RGB", (16, 16)).save(path, exif=exif.tobytes())
    return read_capture(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_date_zone_and_position(tmp_path, suffix):
    times = {Base.DateTimeOriginal: "2024:03:01 14:05:09", Base.OffsetTimeOriginal: "+11:00"}
    gps = {**SYDNEY, GPS.GPSAltitude: 12.5, GPS.GPSAltitudeRef: b"\1"}
    capture = saved(tmp_path / f"a.{suffix}", times, gps)
    assert capture == Capture("2024-03-01T14:05:09+11:00", -33.86, 151.2, -12.5)


@pytest.mark.parametrize(
    ("reference", "metres", "expected"),
    [(0, 3.5, "3.5"), (2, 3.5, "3.5"), (3, 3.5, "-3.5"), (1, 0.0, "0.0"), (3, 0.001, "0.0")],
)
def test_the_sign_of_an_altitude(tmp_path, reference, metres, expected):
    gps = {**SYDNEY, GPS.GPSAltitude: metres, GPS.GPSAltitudeRef: bytes([reference])}
    assert str(saved(tmp_path / "a.jpg", gps=gps).altitude_m) == expected


def test_west_and_decimal_minutes(tmp_path):
    gps = {**SYDNEY, GPS.GPSLongitudeRef: "W", GPS.GPSLongitude: (3.0, 10.5, NOTHING)}
    assert saved(tmp_path / "a.jpg", gps=gps) == Capture(None, -33.86, -3.175, None)


@pytest.mark.parametrize(
    "change",
    [
        {GPS.GPSLatitude: (NOTHING,) * 3},
        {GPS.GPSLatitude: (0.0,) * 3, GPS.GPSLongitude: (0.0,) * 3},
        {GPS.GPSLatitude: (133.0, 0.0, 0.0)},
        {GPS.GPSStatus: "V"},
    ],
)
def test_no_fix_is_no_position(tmp_path, change):
    assert saved(tmp_path / "a.jpg", gps={**SYDNEY, **change}) == Capture()


@pytest.mark.parametrize("unset", ["0000:00:00 00:00:00", "    :  :     :  :  ", ""])
def test_an_unset_clock_is_no_date(tmp_path, unset):
    assert saved(tmp_path / "a.jpg", {Base.DateTimeOriginal: unset}) == Capture()


def test_a_file_that_is_no_picture(tmp_path):
    (tmp_path / "a.jpg").write_text("no")
    assert read_capture(tmp_path / "a.jpg") == read_capture(tmp_path / "gone.jpg") == Capture()
