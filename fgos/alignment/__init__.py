"""Keypoints, pairing and warps: which photographs show one place, and how they overlap."""
