"""Counts and scores on arrays."""
