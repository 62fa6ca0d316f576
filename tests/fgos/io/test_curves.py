"""A picture saved with any transfer curve is read as its sRGB twin."""

import io
import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from fgos.errors import FGOSError
from fgos.io.decoding import decode
from fgos.io.images import read_image
from fgos.io.sources import Photograph, open_source

TWIN = np.broadcast_to(np.linspace(20, 230, 64)[:, None, None] + [12, 0, -12], (64, 64, 3)).round()
LIGHT = np.where(TWIN <= 10, TWIN / 255 / 12.92, ((TWIN / 255 + 0.055) / 1.055) ** 2.4)
# ITU-R BT.2087
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
WIDE = LIGHT @ TO_BT2020.T
PRIMARIES = {
    "srgb": [0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1],
    "p3": [0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1],
    "bt2020": [0.708, 0.292, 1, 0.17, 0.797, 1, 0.131, 0.046, 1],
}


def pq(nits):
    power = (nits / 1e4) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    upper = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(light <= 1 / 12, np.sqrt(3 * light), upper)


def profile(primaries, **curve):
    white = [0.3127, 0.329, 1]
    return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=PRIMARIES[primaries], **curve)


def whole(signal, bits):
    return (signal * (2**bits - 1)).round().astype(np.uint8 if bits == 8 else np.uint16)


def save_heif(path, signal, transfer):
    colour = dict(color_primaries=9, transfer_characteristics=transfer, matrix_coefficients=9)
    data = whole(signal, 16).tobytes()
    pillow_heif.encode("RGB;16", (64, 64), data, path, quality=-1, chroma=444, **colour)


def save_avif(path, signal, transfer):
    colour = dict(bitspersample=10, primaries=9, transfer=transfer)
    path.write_bytes(imagecodecs.avif_encode(whole(signal, 10), speed=10, **colour))


def save_png(path, signal, transfer):
    chunks = PngInfo()
    chunks.add(b"cICP", bytes([9, transfer, 0, 1]))
    Image.new("RGB", (1, 1)).save(small := io.BytesIO(), "PNG", pnginfo=chunks)
    deep = imagecodecs.png_encode(whole(signal, 16))
    path.write_bytes(deep[:33] + small.getvalue()[33:49] + deep[33:])


def error(pixels):
    return np.abs(pixels - TWIN).max()


@pytest.mark.parametrize(("transfer", "signal"), [(16, pq(203 * WIDE)), (18, hlg(0.265 * WIDE))])
@pytest.mark.parametrize(
    ("name", "save"), [("a.hif", save_heif), ("a.avif", save_avif), ("a.png", save_png)]
)
def test_hdr(tmp_path, name, save, transfer, signal):
    save(tmp_path / name, signal, transfer)
    assert error(read_image(tmp_path / name)) <= 3


@pytest.mark.parametrize("nits", [5, 1000])
def test_a_wall_that_is_far_from_the_usual_white_is_neither_black_nor_clipped(tmp_path, nits):
    save_png(tmp_path / "a.png", pq(nits * WIDE), 16)
    green = read_image(tmp_path / "a.png")[:, 0, 1]
    assert green.max() > 170 and (np.diff(green) > 0).all()


@pytest.mark.parametrize("values", [whole(WIDE, 16), WIDE.astype(np.float32)])
def test_a_linear_tiff(tmp_path, values):
    tifffile.imwrite(
        tmp_path / "a.tif", values, photometric="rgb", iccprofile=profile("bt2020", gamma=1.0)
    )
    assert error(read_image(tmp_path / "a.tif")) <= 1


def test_a_linear_orthophoto(tmp_path):
    rasterio = pytest.importorskip("rasterio", reason="needs the geo extra")
    tifffile.imwrite(tmp_path / "a.tif", whole(LIGHT, 16), iccprofile=profile("srgb", gamma=1.0))
    (tmp_path / "a.tfw").write_text("0.01\n0\n0\n-0.01\n500000\n5000000\n")
    (tmp_path / "a.prj").write_text(rasterio.CRS.from_epsg(32633).wkt)
    with open_source(tmp_path / "a.tif") as raster:
        assert raster.mm_per_px() == 10 and error(raster.picture()) <= 1


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_a_profile_of_another_gamma(tmp_path, name):
    picture = Image.fromarray(whole(WIDE ** (1 / 1.8), 8))
    options = {"a.jpg": dict(quality=100, subsampling=0), "a.webp": dict(lossless=True)}
    picture.save(tmp_path / name, icc_profile=profile("bt2020", gamma=1.8), **options.get(name, {}))
    assert error(read_image(tmp_path / name)) <= 4
    assert error(Photograph.from_array(Image.open(tmp_path / name)).pixels) <= 4


def test_linear_grey_by_its_profile_or_by_its_gamma(tmp_path):
    grey = Image.fromarray(whole(LIGHT[..., 1], 16))
    grey.save(tmp_path / "a.png", icc_profile=imagecodecs.cms_profile("gray", gamma=1.0))
    chunks = PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    grey.save(tmp_path / "b.png", pnginfo=chunks)
    for name in ("a.png", "b.png"):
        assert np.abs(read_image(tmp_path / name) - TWIN[..., 1:2]).max() <= 1


def test_the_profiles_of_phones_and_damaged_ones_leave_the_pixels_alone(tmp_path):
    signal = np.linspace(0, 1, 1024)
    curve = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for icc in (srgb, profile("p3", transferfunction=whole(curve, 16)), srgb[:140], b"junk"):
        Image.fromarray(TWIN.astype(np.uint8)).save(tmp_path / "a.png", icc_profile=icc)
        assert decode(tmp_path / "a.png").curve is None


def test_a_curve_that_is_not_read_is_named(tmp_path):
    save_png(tmp_path / "a.png", LIGHT, 9)
    with pytest.raises(FGOSError, match=r"a\.png has a transfer curve that is not read"):
        read_image(tmp_path / "a.png")
