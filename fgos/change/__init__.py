"""What happened to each crack between two visits."""

from .comparison import Comparison as Comparison
from .comparison import compare_visits as compare_visits
