import pytest

from fgos.errors import FGOSError
from fgos.site.classes import SCHEMES, load_scheme

BRE = SCHEMES["bre-251"]


@pytest.mark.parametrize(
    "name, width, label",
    [
        ("bre-251", 0.05, "Category 0"),
        ("bre-251", 1, "Category 1"),
        ("bre-251", 1.01, "Category 2"),
        ("bre-251", 20, "Category 4"),
        ("bre-251", 26, "Category 5"),
        ("aci-deicers", 0.2, "Over limit"),
        ("EC2", 0.3, "Within limit"),
        ("aashto", 1.2, "State 2"),
        ("aashto-prestressed", 0.25, "State 3"),
        ("bre-251", 0.1, "Category 1"),
        ("pci", 9.9, "Low"),
        ("pci", 10, "Medium"),
        ("aashto", 0.303, "State 1"),
        ("aashto", 0.3048, "State 2"),
        ("aashto", 1.27, "State 2"),
        ("aashto-prestressed", 0.101, "State 1"),
        ("aashto-prestressed", 0.1016, "State 2"),
        ("aashto-prestressed", 0.2286, "State 2"),
        ("aashto-prestressed", 0.23, "State 3"),
        ("any-crack", 0.01, "Refer to engineer"),
    ],
)
def test_built_in_limits(name, width, label):
    assert load_scheme(name).classify(width).label == label


def test_ranges_say_which_side_a_limit_is_on():
    assert SCHEMES["pci"].ranges == ["under 10 mm", "from 10, up to 75 mm", "over 75 mm"]


def test_a_crack_with_no_scale_is_referred_too():
    assert SCHEMES["any-crack"].verdict(None).label == "Refer to engineer"


def test_an_uncertainty_that_spans_a_limit():
    assert BRE.classify(0.8, 0.2).label == "Category 1"
    verdict = BRE.classify(0.9, 0.2)
    assert (verdict.label, verdict.candidates) == ("check on site", ("Category 1", "Category 2"))
    assert len(BRE.classify(3, 2.95).candidates) == 4


def test_which_width_a_crack_is_classed_by():
    pixels = {"width_p95_px": 6.0, "confidence": None}
    mask = {**pixels, "width_p95_mm": 1.5}
    assert BRE.classify_row(pixels) is None
    assert BRE.classify_row(mask).label == "Category 2"
    assert BRE.classify_row({**mask, "confidence": 0.9}).label == "check on site"
    assert BRE.classify_row({**mask, "width_p95_uncertainty_mm": 0.6}).label == "check on site"
    for row in (pixels, mask):
        assert BRE.classify_row({**row, "gauge_width_mm": 0.4}).label == "Category 1"


def own(tmp_path, text):
    (tmp_path / "ours.csv").write_text(text, encoding="utf-8")
    return load_scheme(tmp_path / "ours.csv")


@pytest.mark.parametrize(
    "text",
    [
        "class,up_to_mm\nFine,0.2\nWatch,1.5\nMend,\n",
        "\ufeffOurs\r\n\r\nClass;Up to mm;Action\r\nFine;0,2;\r\nWatch;1,5 mm;x\r\nMend;;y\r\n",
        "up_to_mm\tclass\n\tMend\n1.5\tWatch\n0.2\tFine\n",
    ],
)
def test_a_file_of_ones_own(tmp_path, text):
    scheme = own(tmp_path, text)
    assert (scheme.labels, scheme.limits_mm) == (("Fine", "Watch", "Mend"), (0.2, 1.5))


def test_limits_that_happen_to_add_up_are_classes(tmp_path):
    scheme = own(tmp_path, "class,up_to_mm\nA,0.1\nB,0.2\nC,0.3\nTotal loss,\n")
    assert scheme.labels == ("A", "B", "C", "Total loss")


def test_a_width_beyond_the_last_limit_is_in_none_of_its_classes(tmp_path):
    assert own(tmp_path, "class,up_to_mm\nFine,0.2\n").classify(3).label == "Over 0.2 mm"


@pytest.mark.parametrize(
    "rows, cause",
    [
        ("A,0,2\nB,", "line 2"),
        ("A,wide", "line 2.*wide"),
        ("A,-1", "line 2"),
        ("A,1\nB,1", "line 3.*same limit"),
        ("A,1\nB,\nC,", "line 4.*same limit"),
        ("A,1\na,2", "line 3.*taken"),
        ("Check on site,1", "taken"),
        (",1", "no name"),
        ("A,0.2\nB,\nC,5", "'B' has no limit"),
        ("A,0.2\nB,1\n\nRevision,3", "line 5.*a note"),
        ("A,0.2\nB,1\nTotal,1.2", "line 4.*a total"),
        ("A,0.2\nB,1\nTOTAL:,", "line 4.*a total"),
        ("A,0.2\nB,1\nC,\nYhteensä,1.2", "line 5.*a total"),
        ("A,0.2\nB,1\n* as agreed,", "line 4.*a note"),
        ("A,0.2\nB,1\nSource: our manual", "line 4.*a note"),
        ("A,0.2\nB,1\n\nJune edition", "line 5.*a note"),
        ("", "limits"),
        ("\n".join(f"c{n},{n}" for n in range(1, 30)), "from 1 to 19"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(FGOSError, match=cause):
        own(tmp_path, f"class,up_to_mm\n{rows}\n")


def test_an_unknown_name_lists_those_there_are():
    with pytest.raises(FGOSError, match="bre-251, aci-dry"):
        load_scheme("eurocode")
