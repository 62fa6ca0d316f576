"""Walking the nested dicts and lists of a config."""

from collections.abc import Iterator
from typing import Any


def dicts_in(node: Any) -> Iterator[dict]:
    """Yield every dict in a nest of dicts and lists, outermost first."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            yield from dicts_in(child)


def steps_of(node: Any, kind: str) -> list[dict]:
    """Return the components of type ``kind``, such as a dataloader's ``ResizeForTest``."""
    return [step for step in dicts_in(node) if step.get("type") == kind]


def as_list(value: Any) -> list:
    """A config gives one component, several or none."""
    return list(value) if isinstance(value, list | tuple) else [value] if value else []
