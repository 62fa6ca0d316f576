import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fgos import Detector, FGOSError
from fgos.detection.description import check_sizes, is_convolutional, parse_description

KEYS = ["format_version", "threshold", "tile", "input_size", "licence", "model", "backbone", "type"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(1, 99) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("threshold", v) for v in (30, 0, 1.0, -0.5, float("nan"), "0.3", True, [0.3])],
        *[("tile", v) for v in (100_000, 0, 8, -192, 192.5, "192", [192], [192, 10**9], {})],
        *[("input_size", v) for v in ([0, 256], [256, 256, 3], [60_000, 60_000], False)],
        ("licence", {"name": "MIT"}),
        ("model", "FGOSNet"),
    ],
)
def test_an_absurd_value_blames_the_weights_before_any_work(make_weights, key, value):
    with pytest.raises(FGOSError, match=f"tiny.onnx gives {key} as"):
        Detector(make_weights(**{key: value}))


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "[]",
        '{"format_version": "1"}',
        '{"format_version": NaN}',
        '{"format_version": 0}',
        '{"format_version": 1, "licence": "\\ud800"}',
        '{"format_version": 1, "model": ' + "[" * 200 + "]" * 200 + "}",
        '{"format_version": 1, "tile": ' + "9" * 5000 + "}",
        "[" * 100_000,
    ],
    ids=lambda text: str(text)[:40],
)
def test_a_damaged_description_is_named(text):
    with pytest.raises(FGOSError, match="the file has a damaged description"):
        parse_description(text, "the file")


def test_a_newer_format_asks_for_an_upgrade_whatever_it_holds():
    with pytest.raises(FGOSError, match="Upgrade"):
        parse_description('{"format_version": 2, "tile": "any"}', "the file")


@pytest.mark.parametrize(
    "backbone",
    [
        dict(widths=[32, 60_000]),
        dict(depths=[1, 5000]),
        dict(expansion=float("inf")),
        dict(asgp=dict(steps=1000)),
    ],
)
def test_an_absurd_network_is_refused_unbuilt(backbone):
    with pytest.raises(FGOSError, match=f"model.backbone.{next(iter(backbone))}"):
        check_sizes(dict(backbone=backbone), "the file")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3))
def test_any_description_is_usable_or_refused(keys):
    with suppress(FGOSError):
        description = parse_description(json.dumps({"format_version": 1} | keys), "the file")
        check_sizes(description.get("model") or {}, "the file")
        assert not is_convolutional(description)
        assert 0 < (description.get("threshold") or 0.5) < 1
