from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageFile

from fgos import FGOSError
from fgos.io.decoding import count_pages, image_size
from fgos.io.images import list_images, read_image, read_picture, resize_image

# What a camera stores, given the upright picture, for each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def difference(a, b):
    assert a.shape == b.shape and a.dtype == np.uint8
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    ("name", "mode", "tolerance"),
    [
        ("a.png", "RGB", 0),
        ("a.png", "RGBA", 0),
        ("a.png", "P", 3),
        ("a.BMP", "RGB", 0),
        ("a.tif", "RGBA", 0),
        ("a.tiff", "CMYK", 0),
        ("a.JPG", "RGB", 3),
        ("a.jpeg", "CMYK", 3),
        ("a.webp", "RGB", 3),
    ],
)
def test_formats_give_the_same_photograph(tmp_path, sample, name, mode, tolerance):
    photograph, _ = sample("a")
    picture = Image.fromarray(photograph).convert(mode, palette=Image.Palette.ADAPTIVE)
    picture.save(tmp_path / name, **({"quality": 95} if tolerance else {}))
    assert difference(read_image(tmp_path / name), photograph) <= tolerance


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("8.png", lambda grey: grey),
        ("alpha.png", lambda grey: np.dstack([grey, np.full_like(grey, 200)])),
        ("16.png", lambda grey: grey.astype(np.uint16) * 257),
        ("big-endian.tif", lambda grey: (grey.astype(np.uint16) * 257).astype(">u2")),
        ("12.tif", lambda grey: np.round(grey / 255 * 4095).astype(np.uint16)),
        ("float.tif", lambda grey: (grey / 255).astype(np.float32)),
    ],
)
def test_grey_of_any_depth(tmp_path, sample, name, encode):
    grey = sample("a")[0][..., 0]
    Image.fromarray(encode(grey)).save(tmp_path / name)
    assert difference(read_image(tmp_path / name), np.dstack([grey] * 3)) == 0


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation(tmp_path, sample, suffix, orientation):
    photograph, _ = sample("a")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = tmp_path / f"a{suffix}"
    options = {} if suffix == ".tif" else {"quality": 95}
    Image.fromarray(STORED[orientation](photograph)).save(path, exif=exif.tobytes(), **options)
    assert image_size(path) == (48, 64)
    assert difference(read_image(path), photograph) < 3


def test_the_pixel_limit_refuses_without_decoding(tmp_path, monkeypatch):
    Image.new("L", (2000, 1000)).save(tmp_path / "big.png")
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda self: pytest.fail("decoded"))
    assert image_size(tmp_path / "big.png") == (1000, 2000)
    with pytest.raises(FGOSError, match="big.png is over the limit of 1 megapixels"):
        read_image(tmp_path / "big.png", max_pixels=10**6)
    monkeypatch.setenv("FGOS_MAX_MEGAPIXELS", "1.5")
    with pytest.raises(FGOSError, match="1.5 megapixels.*FGOS_MAX_MEGAPIXELS"):
        read_image(tmp_path / "big.png")


@pytest.mark.filterwarnings("error")
def test_our_limit_replaces_pillows(tmp_path, monkeypatch):
    Image.new("L", (100, 100)).save(tmp_path / "a.tif")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(tmp_path / "a.tif").shape == (100, 100, 3)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".bmp", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_file_is_named(tmp_path, sample, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(sample("a")[0]).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(FGOSError, match=f"cut{suffix} is .*export it again"):
        read_image(path)


def test_listing_skips_strays_and_survives_a_loop(tmp_path):
    for name in [
        "b.JPG",
        "é.heic",
        "._b.JPG",
        ".DS_Store",
        "Thumbs.db",
        "in/c.png",
        "__MACOSX/d.png",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "in" / "up").symlink_to(tmp_path)
    assert [p.name for p in list_images(tmp_path)] == ["b.JPG", "é.heic"]
    assert [p.name for p in list_images(tmp_path, recursive=True)] == ["b.JPG", "c.png", "é.heic"]


def test_shrinking_one_axis_antialiases_while_the_other_grows():
    stripes = np.zeros((10, 400), np.uint8)
    stripes[:, ::4] = 200
    assert (resize_image(stripes, (20, 100)) == 50).all()


def test_heic_is_read_upright():
    expected = np.full((48, 64, 3), (200, 190, 180), np.uint8)
    expected[:16, :32] = 40
    assert difference(read_image(Path(__file__).with_name("turned.heic")), expected) < 3


@pytest.mark.parametrize("orientation", STORED)
def test_a_deep_tiff_is_turned_too(tmp_path, sample, orientation):
    photograph, _ = sample("a")
    stored = STORED[orientation](photograph) * np.uint16(257)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(274, "H", 1, orientation)])
    assert image_size(tmp_path / "a.tif") == (48, 64)
    assert difference(read_image(tmp_path / "a.tif"), photograph) == 0


@pytest.mark.parametrize(("name", "pages"), [("a.tif", 2), ("a.png", 2), ("a.mpo", 1)])
def test_further_pages_are_named_and_can_be_read(tmp_path, sample, name, pages):
    pictures = [sample(name)[0] for name in "ab"]
    first, second = map(Image.fromarray, pictures)
    first.save(tmp_path / name, save_all=True, append_images=[second])
    assert count_pages(tmp_path / name) == pages
    for page in range(pages):
        assert difference(read_picture(tmp_path / name, page=page).pixels, pictures[page]) < 6
    notes = read_picture(tmp_path / name).notes
    assert [note[:25] for note in notes] == ["Only page 1 of 2 was read"] * (pages - 1)


def test_an_overview_is_no_page(tmp_path, sample):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(sample("a")[0])
        file.write(sample("a")[0][::2, ::2], subfiletype=1)
    assert read_picture(tmp_path / "a.tif").notes == []


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_that_ends_early_is_damaged_but_a_grey_one_is_not(tmp_path, sample, mode, options):
    path, photograph = tmp_path / "a.jpg", sample("a", 128, 128)[0]
    photograph[96:] = 128
    Image.fromarray(photograph).convert(mode).save(path, **options)
    whole = path.read_bytes()
    assert (read_image(path)[-1] == 128).all()
    for share in (0.45, 0.6, 0.8):
        for ending in (b"\xff\xd9", bytes(9000)):
            path.write_bytes(whole[: int(share * len(whole))] + ending)
            with pytest.raises(FGOSError, match="a.jpg is damaged"):
                read_image(path)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(tmp_path, sample, options):
    path = tmp_path / "a.jpg"
    Image.fromarray(sample("a", 48, 48)[0]).save(path, **options)
    whole, pixels = path.read_bytes()[:-2], read_image(path)
    if not options:  # as in some phones' panoramas, the scan's header names no coefficients
        whole = whole.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\x00\x00\x00")
    noise = np.random.default_rng(0).bytes(9000)
    video = b"\0\0\0\x18ftypmp42" + b"table" * 900 + noise + b"\xff\xd9" + noise
    for ending in (b"", video, b"\0\0\xe1\x08Motion_Panorama" + video, noise, bytes(900)):
        path.write_bytes(whole + ending)
        assert np.array_equal(read_image(path), pixels)
    for cut in range(len(whole) - 200, len(whole) - 8):
        path.write_bytes(whole[:cut] + (video if cut % 3 else b""))
        with pytest.raises(FGOSError, match="a.jpg is damaged"):
            read_image(path)


def test_the_end_of_a_thumbnail_is_not_the_end_of_the_photograph(tmp_path):
    grey = Image.new("RGB", (32, 32), (128, 128, 128))
    options = dict(save_all=True, append_images=[grey], comment=b"\xff\xd8 \xff\xd9")
    grey.save(tmp_path / "a.mpo", **options)
    assert (read_image(tmp_path / "a.mpo") == 128).all()
