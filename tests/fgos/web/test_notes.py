import pytest

from fgos.review.notes import merged


@pytest.mark.parametrize(
    ("current", "was", "text", "expected"),
    [
        ("damp", "damp", "dry", "dry"),
        ("damp", "damp", "", ""),
        ("damp", "", "rust", "damp\nrust"),  # another tab wrote first
        ("damp\nrust", "rust", "rust stain", "damp\nrust stain"),  # and this one types on
        ("damp\nrust", "rust", "", "damp"),
        ("damp\nrust", "", "rust", "damp\nrust"),  # sent again after a reload
        ("damp", "", "damp end", "damp end"),
        ("damp end", "damp", "", "damp end"),
    ],
)
def test_a_note_keeps_what_another_tab_wrote(current, was, text, expected):
    assert merged(current, was, text) == expected
