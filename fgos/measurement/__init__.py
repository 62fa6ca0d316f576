"""Skeletons, centrelines, widths and calibration."""
