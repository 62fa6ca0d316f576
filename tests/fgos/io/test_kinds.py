"""What comes with photographs: sidecars are heeded, and other files are named for what they are."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from fgos.errors import FGOSError
from fgos.io.decoding import image_size
from fgos.io.images import read_image
from fgos.io.listing import find_files
from fgos.io.masks import read_mask
from fgos.io.sidecars import sidecars

PIXELS = np.random.default_rng(0).integers(0, 255, (16, 24, 3), np.uint8)


def xmp(orientation):
    return f'<x:xmpmeta><rdf:Description tiff:Orientation="{orientation}"/></x:xmpmeta>'


def save(path, orientation=1, **options):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(PIXELS).save(path, exif=exif, **options)
    return path


@pytest.mark.parametrize("own", [1, 5, 6])
@pytest.mark.parametrize(("name", "sidecar"), [("a.jpg", "a.xmp"), ("a.tif", "a.tif.xmp")])
def test_a_sidecars_orientation_stands_in_for_the_files_own(tmp_path, name, sidecar, own):
    path = save(tmp_path / name, own)
    for wanted in range(1, 9):
        (tmp_path / sidecar).write_text(xmp(wanted))
        twin = read_image(save(tmp_path / f"twin{path.suffix}", wanted))
        assert np.array_equal(read_image(path), twin) and image_size(path) == twin.shape[:2]
    assert sidecars(path) == [tmp_path / sidecar] and not find_files(tmp_path).left_out


def test_a_heic_is_not_turned_twice(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("turned.heic"), tmp_path))
    upright = read_image(path)
    (tmp_path / "turned.xmp").write_text(xmp(Image.open(path).info["original_orientation"]))
    assert np.array_equal(read_image(path), upright) and image_size(path) == upright.shape[:2]


def test_a_sidecar_turns_neither_a_mask_nor_the_export_of_a_raw_file(tmp_path):
    save(tmp_path / "a.jpg")
    Image.new("L", (16, 24)).save(tmp_path / "a.png")
    (tmp_path / "a.xmp").write_text(xmp(6))
    assert read_mask(tmp_path / "a.png").shape == image_size(tmp_path / "a.jpg") == (24, 16)
    (tmp_path / "a.NEF").touch()
    assert image_size(tmp_path / "a.jpg") == (16, 24)


@pytest.mark.parametrize("name", ["a.jpg", "a.webp", "a.tif"])
def test_an_orientation_in_the_files_own_xmp(tmp_path, name):
    path, packet = tmp_path / name, xmp(6).encode()
    if name == "a.tif":
        tifffile.imwrite(path, PIXELS, extratags=[(700, "B", len(packet), packet)])
    else:
        Image.fromarray(PIXELS).save(path, xmp=packet)
    assert read_image(path).shape[:2] == image_size(path) == (24, 16)


@pytest.mark.parametrize("name", ["a.NEF", "a.tif", "a.jpg"])
def test_a_raw_file_is_not_read_from_its_preview(tmp_path, name):
    with tifffile.TiffWriter(tmp_path / name) as file:
        file.write(PIXELS, subfiletype=1, subifds=1)
        file.write(np.ones((64, 96), np.uint16), photometric="cfa")
    for reader in (read_image, image_size):
        with pytest.raises(FGOSError, match=f"{name} is camera raw; export"):
            reader(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.MOV", b"\0\0\0\x08wide", "a video; export its frames"),
        ("a.jpg", b"\0\0\0\x18ftypmp42", "a video; export its frames"),
        ("a.heic", b"\0\0\0\x18ftypcrx ", "camera raw"),
        ("a.zip", b"PK", "an archive"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content + bytes(99))
    with pytest.raises(FGOSError, match=f"{name} is {kind}"):
        read_image(tmp_path / name)
