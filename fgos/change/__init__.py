"""What happened to each crack between two visits."""

from .comparison import Comparison, compare_visits

__all__ = ["Comparison", "compare_visits"]
