"""Dataset folders: layouts, splits, checks and importing."""
